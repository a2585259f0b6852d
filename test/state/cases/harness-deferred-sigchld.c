// Ignoring SIGCHLD before __AFL_INIT loses no crash, and every run still finds it ignored.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  struct sigaction now;
  signal(SIGCHLD, SIG_IGN);
  __AFL_INIT();
  sigaction(SIGCHLD, NULL, &now);
  dprintf(1, "ignored %d\n", now.sa_handler == SIG_IGN);
  if (getchar() == 'c') abort();
  return 0;
}
