// A thread still running when main returns does not live on into the next run.
//
// inputs: start watch
// flags: -pthread
// compare: outcome stdout
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile int ticks;

static void *tick(void *unused) {
  for (;; usleep(500)) ticks = 1;
}

int main(void) {
  pthread_t thread;
  usleep(10000);
  printf("%d\n", ticks);
  if (getchar() != 's') return 0;
  pthread_create(&thread, NULL, tick, NULL);
  while (!ticks) usleep(500);
  return 0;
}
