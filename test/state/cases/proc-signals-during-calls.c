// A fast timer whose handler does not restart calls fails none that cannot block.
//
// expect: in-place
#include "case.h"

UNCOUNTED static void uncounted_tick(int number) {}

int main(void) {
  int failures = 0;
  read_word();
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = uncounted_tick}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
  for (int i = 0; i < 500; i++) {
    failures += chdir(".") != 0;
    failures += signal(SIGUSR1, SIG_IGN) == SIG_ERR;
    failures += dup2(1, 2) != 2;
  }
  SHOW(failures);
  return 0;
}
