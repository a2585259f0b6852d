// A thread's deadline lies as far ahead in every run as it did at the snapshot, so a watchdog does
// not fire however old that is.
//
// inputs: a
// rounds: 16
// expect: in-place
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include <semaphore.h>

#include "case.h"

static sem_t never;

static void *watch(void *unused) {
  struct timespec deadline;
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 1;
  sem_timedwait(&never, &deadline);
  abort();
}

int main(void) {
  pthread_t watchdog;
  usleep(130000); // or the snapshot would be cheap enough to take again
  MUST(pthread_create(&watchdog, NULL, watch, NULL) == 0);
  while (__AFL_LOOP(1000)) usleep(80000);
}
