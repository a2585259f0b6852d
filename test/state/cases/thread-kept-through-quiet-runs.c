// Runs that make no call leave a sleeping thread alone, and one that then wakes it finds it fresh.
//
// inputs: a b c d e f wake crash
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'exit 0' 'exit 0' 'exit 0' 'exit 0' 'signal SIGSEGV'
// expect: in-place in-place in-place in-place in-place in-place in-place crash
// rounds: 8
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include <semaphore.h>

#include "case.h"

__AFL_FUZZ_INIT();

static sem_t jobs, answers;
static volatile int total;

static void *serve(void *unused) {
  for (int own = 1;; own++) {
    SHOW(sem_wait(&jobs) + 10 * own + 100 * total);
    sem_post(&answers);
  }
}

int main(void) {
  MUST(pthread_create(&(pthread_t){0}, NULL, serve, NULL) == 0);
  unsigned char *data = __AFL_FUZZ_TESTCASE_BUF;
  while (__AFL_LOOP(1000)) {
    if (total++) abort();
    if (__AFL_FUZZ_TESTCASE_LEN == 4) sem_post(&jobs), sem_wait(&answers);
    if (__AFL_FUZZ_TESTCASE_LEN == 5) *(volatile char *)NULL = data[0];
  }
}
