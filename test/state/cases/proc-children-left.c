// Children that a run leaves, dead or alive, are not the next run's to wait for or hear from.
//
// inputs: zombie alive orphan none
// expect: in-place child-alive|in-place child-alive|in-place in-place
#include "case.h"

static volatile int notices;

UNCOUNTED static void uncounted_notice(int number) { notices++; }

UNCOUNTED static pid_t uncounted_start_child(int lasts, int has_child) {
  pid_t child = fork();
  if (child) return child;
  if (lasts || (has_child && fork() == 0)) usleep(2000);
  _exit(3);
}

int main(void) {
  read_word();
  signal(SIGCHLD, uncounted_notice);
  usleep(3000);
  SHOW(waitpid(-1, NULL, WNOHANG));
  SHOW(notices);
  if (is("none")) return 0;
  pid_t child = uncounted_start_child(is("alive"), is("orphan"));
  if (is("zombie")) MUST(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
  if (is("orphan")) SHOW(status_of(child));
  return 0;
}
