// Children that a run leaves, dead or alive, are not the next run's to wait for or hear from.
//
// inputs: zombie alive orphan none
// compare: outcome stdout
#include "case.h"

static volatile int notices;

static void notice(int number) { notices++; }

int main(void) {
  read_word();
  signal(SIGCHLD, notice);
  usleep(3000);
  SHOW(waitpid(-1, NULL, WNOHANG));
  SHOW(notices);
  if (is("none")) return 0;
  pid_t child = fork();
  if (child == 0) {
    if (is("alive") || (is("orphan") && fork() == 0)) usleep(2000);
    _exit(3);
  }
  if (is("zombie")) MUST(waitid(P_PID, child, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0);
  if (is("orphan")) SHOW(status_of(child));
  return 0;
}
