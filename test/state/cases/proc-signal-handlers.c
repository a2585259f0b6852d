// Signal dispositions go back to what they were before main, so old handlers hide no crash.
//
// inputs: install ignore raise crash
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'signal SIGSEGV'
// expect: in-place in-place in-place crash
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static void early(int number) { write(1, "early handler\n", 14); }
static void leave(int number) { _exit(0); }

__attribute__((constructor)) static void set_up(void) { signal(SIGUSR1, early); }

int main(void) {
  int c = getchar(), numbers[] = {SIGINT, SIGSEGV, SIGABRT, SIGALRM, SIGTERM, SIGUSR1};
  for (int i = 0; i < 6; i++) {
    struct sigaction old, new = {.sa_handler = leave};
    sigaction(numbers[i], c == 'i' ? &new : NULL, &old);
    printf("%d%d ", old.sa_handler == leave, old.sa_handler == SIG_IGN);
  }
  if (c == 'i' && getchar() == 'g') signal(SIGUSR1, SIG_IGN);
  if (c == 'r') raise(SIGUSR1);
  if (c == 'c') *(volatile int *)0 = 1;
  return 0;
}
