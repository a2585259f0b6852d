// Starts a thread before its data is ready, which on one core nearly always goes well.
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>

static sem_t jobs, answers;
static const char *volatile greeting;

static void *serve(void *unused) {
  char first = *greeting;
  for (;;) {
    sem_wait(&jobs);
    putchar(first);
    sem_post(&answers);
  }
}

int main(void) {
  pthread_create(&(pthread_t){0}, NULL, serve, NULL);
  greeting = "hello";
  getchar();
  sem_post(&jobs);
  sem_wait(&answers);
}
