// Signals that a run blocked are unblocked in the next, and those left pending are never delivered.
//
// inputs: block pending all none
// expect: in-place
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  int c = getchar();
  sigset_t set, pending;
  sigprocmask(SIG_BLOCK, NULL, &set);
  sigpending(&pending);
  printf("blocked %d %d\n", sigismember(&set, SIGUSR1), sigismember(&set, SIGTERM));
  printf("pending %d %d\n", sigismember(&pending, SIGUSR1), sigismember(&pending, SIGTERM));
  if (c == 'n') return 0;
  sigaddset(&set, SIGUSR1);
  sigaddset(&set, SIGTERM);
  if (c == 'a') sigfillset(&set);
  sigprocmask(SIG_BLOCK, &set, NULL);
  if (c == 'p') raise(SIGUSR1), kill(getpid(), SIGTERM);
  return 0;
}
