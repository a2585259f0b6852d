// Any number of real-time signals left queued are dropped, also if they were blocked before main.
//
// inputs: queue none
// expect: in-place
#include "case.h"

static sigset_t realtime;

BEFORE_MAIN {
  sigaddset(&realtime, SIGRTMIN);
  sigprocmask(SIG_BLOCK, &realtime, NULL);
}

int main(void) {
  read_word();
  SHOW(sigtimedwait(&realtime, NULL, &(struct timespec){0}));
  for (int i = 0; i < 100 && is("queue"); i++) {
    MUST(sigqueue(getpid(), SIGRTMIN, (union sigval){i}) == 0);
    raise(SIGRTMIN);
  }
  return 0;
}
