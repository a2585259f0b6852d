// A job goes to the worker that has waited longest, whichever workers earlier runs have used.
//
// inputs: 0 1 2 3 11 0 1
// expect: in-place
// rounds: 10
// compare: outcome stdout
// settings: auto auto-checked
// flags: -pthread
#include <semaphore.h>

#include "case.h"

static sem_t jobs, answers;

static void *work(void *name) {
  while (sem_wait(&jobs) == 0) {
    dprintf(1, "%s\n", (char *)name);
    sem_post(&answers);
    pause();
  }
  return NULL;
}

int main(void) {
  static char names[][2] = {"a", "b", "c", "d", "e"};
  for (int i = 0; i < 5; i++) {
    MUST(pthread_create(&(pthread_t){0}, NULL, work, names[i]) == 0);
    usleep(20000);
  }
  while (__AFL_LOOP(1000)) {
    read_word();
    int count = is("0") ? 0 : is("2") ? 2 : is("3") ? 3 : 1;
    for (int i = 0; i < count; i++) sem_post(&jobs), sem_wait(&answers);
  }
}
