// A thread still running when main returns does not live on into the next run.
//
// inputs: start watch
// expect: in-place
// flags: -pthread
#include "case.h"

static volatile int ticks;

UNCOUNTED static void *uncounted_tick(void *unused) {
  for (;; usleep(500)) ticks = 1;
}

UNCOUNTED static void uncounted_await_tick(void) {
  while (!ticks) usleep(500);
}

int main(void) {
  pthread_t thread;
  usleep(10000);
  printf("%d\n", ticks);
  if (getchar() != 's') return 0;
  pthread_create(&thread, NULL, uncounted_tick, NULL);
  uncounted_await_tick();
  return 0;
}
