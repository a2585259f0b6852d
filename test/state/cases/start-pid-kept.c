// A pid read during start-up is the pid of the process that runs, also after a crash.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  volatile pid_t pid = getpid();
  if (getchar() == 'c') abort();
  printf("%d\n", pid == getpid());
  return 0;
}
