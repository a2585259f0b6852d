// A crash or a hang is reported as such and leaves nothing behind.
//
// inputs: ok segv abort hang
// outcomes: 'exit 0' 'signal SIGSEGV' 'signal SIGABRT' timeout
// expect: in-place crash crash killed
#include <stdio.h>
#include <stdlib.h>

static volatile int spoiled;

int main(void) {
  int c = getchar();
  printf("%d\n", spoiled);
  spoiled = 1;
  if (c == 's') *(volatile int *)0 = 1;
  if (c == 'a') abort();
  while (c == 'h') free(malloc(spoiled++ & 255));
  return 0;
}
