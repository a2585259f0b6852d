// A second thread may end the run by exit(), by crashing or by outliving a main that called
// pthread_exit. In glibc 2.43 main wakes the joiner before it leaves, so either may be the last.
//
// inputs: exit crash outlive none
// outcomes: 'exit 5' 'signal SIGSEGV' 'exit 0' 'exit 0'
// expect: in-place crash exit|in-place in-place
// flags: -pthread
#include "case.h"

static pthread_t main_thread;
int c, runs;

static void goodbye(void) { puts("handler"); }

static void *work(void *unused) {
  if (c == 'e') exit(5);
  if (c == 'c') *(volatile int *)0 = 1;
  if (c == 'o') pthread_join(main_thread, NULL);
  puts("thread done");
  return NULL;
}

// The thread may end the run before this has got far.
UNCOUNTED static int uncounted_start_thread(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, work, NULL);
  if (c == 'o') pthread_exit(NULL);
  return pthread_join(thread, NULL);
}

int main(void) {
  c = getchar();
  printf("run %d\n", runs++);
  atexit(goodbye);
  main_thread = pthread_self();
  return uncounted_start_thread();
}
