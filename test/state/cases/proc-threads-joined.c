// Runs may start and join threads, which may signal the main thread, and their writes are undone.
//
// inputs: 1 4
// expect: in-place
// flags: -pthread
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static pthread_t main_thread;
static __thread volatile int signalled;
long *total;

static void note(int number) { signalled++; }

static void *work(void *unused) {
  if (!total) total = calloc(1, sizeof *total);
  if (++*total == 1) pthread_kill(main_thread, SIGUSR1);
  return NULL;
}

int main(void) {
  main_thread = pthread_self();
  signal(SIGUSR1, note);
  for (int left = getchar() - '0'; left > 0; left--) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
  }
  printf("total %ld, signalled %d\n", *total, signalled);
  return 0;
}
