// A signal that arrives during a memory call finds as much stack as at any other moment.
//
// expect: in-place
#include "case.h"

static volatile int handled;

static void on_alarm(int number) {
  volatile char room[512 << 10];
  for (size_t at = sizeof room; at; at -= PAGE) room[at - 1] = number;
  handled++;
}

UNCOUNTED static int uncounted_run(void) {
  signal(SIGALRM, on_alarm);
  for (int round = 0; round < 10; round++) {
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 200}, NULL);
    while (handled == round) munmap(mmap(NULL, PAGE, READ_WRITE, PRIVATE, -1, 0), PAGE);
  }
  SHOW(handled);
  return 0;
}

int main(void) { return uncounted_run(); }
