// A SIGCHLD handler from start-up never runs for the end of an earlier run, and takes no crash's
// status.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

volatile sig_atomic_t reaped;

static void reap(int number) {
  while (waitpid(-1, NULL, WNOHANG) > 0) reaped++;
}

int main(void) {
  signal(SIGCHLD, reap);
  for (volatile int work = 0; work < 2000000; work++) {
  }
  if (getchar() == 'c') abort();
  printf("%d\n", reaped);
  return 0;
}
