// Kept threads stay parked while a run is sealed, which it must not be able to tell: one is woken
// with its futex changed or not, and one wakes by itself while the run spins with no call.
//
// inputs: a a a a a a a a changed same other spin query
// expect: in-place
// rounds: 6
// compare: outcome stdout
// settings: auto auto-checked
// variants: timer no-timer
// flags: -pthread
#include <linux/futex.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "case.h"

__AFL_FUZZ_INIT();

static atomic_int watched, unwatched, ticks;
static sem_t answers;

static long wake(atomic_int *futex) { return syscall(SYS_futex, futex, FUTEX_WAKE_PRIVATE, 1); }

static void *await_wake(void *unused) {
  long result = syscall(SYS_futex, &watched, FUTEX_WAIT_PRIVATE, 0, NULL);
  dprintf(1, "woke with %ld, and found %d\n", result, watched);
  sem_post(&answers);
  for (;;) pause();
}

static void *tick(void *unused) {
  for (;; ticks++) usleep(20000);
}

int main(void) {
  int has_timer = strcmp(getenv("VARIANT"), "timer") == 0;
  MUST(pthread_create(&(pthread_t){0}, NULL, await_wake, NULL) == 0);
  if (has_timer) MUST(pthread_create(&(pthread_t){0}, NULL, tick, NULL) == 0);
  usleep(30000);
  unsigned char *data = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(1000)) {
    if (data[0] == 'o') SHOW(wake(&unwatched));
    if (data[0] == 'q') SHOW(access("/", F_OK));
    if (data[0] == 's' && data[1] == 'p' && has_timer)
      for (int first = ticks; ticks == first;) continue;
    if (data[0] == 'c') watched = 7;
    if (data[0] != 'c' && (data[0] != 's' || data[1] != 'a')) continue;
    long woken = wake(&watched);
    sem_wait(&answers);
    SHOW(woken);
  }
}
