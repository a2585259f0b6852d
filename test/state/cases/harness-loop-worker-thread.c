// A worker thread started between __AFL_INIT and __AFL_LOOP, where AFL++ tells users to start it,
// serves every run.
//
// inputs: a bb crash
// outcomes: 'exit 0' 'exit 0' 'signal SIGABRT'
// expect: in-place in-place crash
// compare: outcome stdout
// flags: -pthread
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static sem_t request, answer;
static char text[16];

static void *work(void *unused) {
  for (;; sem_post(&answer)) {
    sem_wait(&request);
    if (text[0] == 'c') abort();
    dprintf(1, "served %s\n", text);
  }
}

int main(void) {
  pthread_t worker;
  __AFL_INIT();
  sem_init(&request, 0, 0);
  sem_init(&answer, 0, 0);
  pthread_create(&worker, NULL, work, NULL);
  while (__AFL_LOOP(1000)) {
    text[read(0, text, sizeof text - 1)] = 0;
    sem_post(&request);
    sem_wait(&answer);
  }
  return 0;
}
