// A run that kills itself is reported with that signal, and the runs after it go on unharmed.
//
// inputs: kill term user none
// outcomes: 'signal SIGKILL' 'signal SIGTERM' 'signal SIGUSR2' 'exit 0'
// expect: killed crash crash in-place
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int runs;

int main(void) {
  int c = getchar();
  printf("%d\n", runs++);
  fflush(stdout);
  if (c == 'k') raise(SIGKILL);
  if (c == 't') raise(SIGTERM);
  if (c == 'u') kill(getpid(), SIGUSR2);
  return 0;
}
