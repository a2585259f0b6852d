// Calls that cost the process, and any call after one, do not fail with EINTR either.
//
// expect: setpriority
// needs: hooks
// compare: outcome stdout
// settings: auto
// rounds: 2
#include "case.h"

static void tick(int number) {}

int main(void) {
  int failures = 0;
  read_word();
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = tick}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  for (int i = 0; i < 1000; i++)
    failures += setpriority(PRIO_PROCESS, 0, 19) < 0 || close(0) < 0 || dup(1) != 0;
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
  SHOW(failures);
}
