// A worker thread that a pthread_atfork child handler starts again serves every run.
//
// expect: in-place
// settings: auto
// flags: -pthread
#include "case.h"
#include <semaphore.h>

static sem_t job, done;

UNCOUNTED static void *uncounted_work(void *unused) {
  for (;;) sem_wait(&job), sem_post(&done);
}

static void start(void) {
  sem_init(&job, 0, 0);
  sem_init(&done, 0, 0);
  pthread_create(&(pthread_t){0}, NULL, uncounted_work, NULL);
}

BEFORE_MAIN {
  start();
  pthread_atfork(NULL, NULL, start);
}

int main(void) {
  read_word();
  SHOW(process_status("Threads:"));
  sem_post(&job);
  if (process_status("Threads:") > 1) SHOW(sem_wait(&done));
  return 0;
}
