// A run does not adopt its grandchildren: once its child is reaped it has nothing to wait for.
//
// compare: outcome stdout
#include "case.h"

int main(void) {
  int ends[2];
  read_word();
  MUST(pipe(ends) == 0);
  pid_t child = fork();
  if (child == 0) _exit(fork() == 0 && close(ends[1]) == 0 && read(ends[0], input, 1));
  SHOW(status_of(child));
  SHOW(waitpid(-1, NULL, WNOHANG));
  return 0;
}
