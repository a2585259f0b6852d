// ThreadSanitizer reports the runs that race and no others.
//
// inputs: race locked
// outcomes: 'signal SIGABRT' 'exit 0'
// expect: forked
// flags: -fsanitize=thread
// env: TSAN_OPTIONS=abort_on_error=1:symbolize=0:atexit_sleep_ms=0
// launcher: setarch --addr-no-randomize
// rounds: 2
#include "case.h"

static volatile long counter;
static _Atomic int done;

static void *work(void *unused) {
  counter++;
  __c11_atomic_store(&done, 1, __ATOMIC_RELAXED);
  return NULL;
}

UNCOUNTED static void uncounted_await_work(void) {
  while (!__c11_atomic_load(&done, __ATOMIC_RELAXED)) usleep(100);
}

int main(void) {
  pthread_t thread;
  read_word();
  pthread_create(&thread, NULL, work, NULL);
  uncounted_await_work();
  usleep(1000);
  if (is("race")) counter++;
  pthread_join(thread, NULL);
  SHOW(counter);
  return 0;
}
