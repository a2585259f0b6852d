// A run moves two sleepers into each other's futex queue and wakes neither. The next must find each
// where it was.
//
// inputs: swap wake
// expect: in-place
// rounds: 10
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include <linux/futex.h>
#include <semaphore.h>

#include "case.h"

static int words[3];
static sem_t answers;

static void *wait_on(void *word) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, 0, NULL);
  dprintf(1, "%d\n", (int)((int *)word - words));
  sem_post(&answers);
  pause();
  return NULL;
}

static void move(int from, int to) {
  MUST(syscall(SYS_futex, &words[from], FUTEX_REQUEUE_PRIVATE, 0, 1, &words[to]) == 1);
}

int main(void) {
  for (int i = 0; i < 2; i++) {
    MUST(pthread_create(&(pthread_t){0}, NULL, wait_on, &words[i]) == 0);
    usleep(20000);
  }
  while (__AFL_LOOP(1000)) {
    read_word();
    if (is("swap"))
      move(0, 2), move(1, 0), move(2, 1);
    else if (syscall(SYS_futex, &words[0], FUTEX_WAKE_PRIVATE, 1) == 1)
      sem_wait(&answers);
  }
}
