// _exit() and _Exit() skip exit handlers, and the output they leave unflushed never appears.
//
// inputs: posix iso return
// outcomes: 'exit 0' 'exit 5' 'exit 0'
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int runs;

static void goodbye(void) { puts("handler"); }

int main(void) {
  int c = getchar();
  atexit(goodbye);
  printf("flushed %d\n", runs++);
  fflush(stdout);
  printf("buffered %c\n", c);
  if (c == 'p') _exit(0);
  if (c == 'i') _Exit(5);
  return 0;
}
