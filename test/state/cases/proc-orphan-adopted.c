// A run does not adopt its grandchildren: once its child is reaped it has nothing to wait for.
//
// expect: child-alive
#include "case.h"

UNCOUNTED static int uncounted_run(void) {
  int ends[2];
  read_word();
  MUST(pipe(ends) == 0);
  pid_t child = fork();
  if (child == 0) _exit(fork() == 0 && close(ends[1]) == 0 && read(ends[0], input, 1));
  SHOW(status_of(child));
  SHOW(waitpid(-1, NULL, WNOHANG));
  return 0;
}

int main(void) { return uncounted_run(); }
