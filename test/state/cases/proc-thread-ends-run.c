// A second thread may end the run by exit(), by crashing or by outliving a main that called
// pthread_exit. In glibc 2.43 main wakes the joiner before it leaves, so either may be the last.
//
// inputs: exit crash outlive none
// outcomes: 'exit 5' 'signal SIGSEGV' 'exit 0' 'exit 0'
// expect: in-place crash exit|in-place in-place
// flags: -pthread
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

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

int main(void) {
  pthread_t thread;
  c = getchar();
  printf("run %d\n", runs++);
  atexit(goodbye);
  main_thread = pthread_self();
  pthread_create(&thread, NULL, work, NULL);
  if (c == 'o') pthread_exit(NULL);
  return pthread_join(thread, NULL);
}
