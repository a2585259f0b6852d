// Timers, pending signals and memory locks from before main stay behind, as they do in a fork.
//
// expect: in-place
#include "case.h"

static timer_t timer;

BEFORE_MAIN {
  sigset_t user;
  sigemptyset(&user);
  sigaddset(&user, SIGUSR1);
  sigprocmask(SIG_BLOCK, &user, NULL);
  raise(SIGUSR1);
  alarm(1000);
  MUST(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0);
  mlock(filled_pages(1, 1), PAGE);
}

int main(void) {
  sigset_t set;
  read_word();
  sigpending(&set);
  SHOW(sigismember(&set, SIGUSR1));
  sigprocmask(SIG_BLOCK, NULL, &set);
  SHOW(sigismember(&set, SIGUSR1));
  SHOW(alarm(0));
  SHOW(timer_gettime(timer, &(struct itimerspec){0}));
  SHOW(process_status("VmLck:"));
  return 0;
}
