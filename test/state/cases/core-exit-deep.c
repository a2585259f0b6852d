// exit() from a deep call and return from main both flush output and give the low byte as status.
//
// inputs: 0 3 255 258 r
// outcomes: 'exit 0' 'exit 3' 'exit 255' 'exit 2' 'exit 7'
// expect: in-place
#include <stdio.h>
#include <stdlib.h>

volatile int depth;

__attribute__((noinline)) static void descend(int status) {
  if (++depth % 50 == 0) exit(status);
  descend(status);
  depth--;
}

int main(void) {
  int status;
  printf("depth %d, no newline", depth);
  if (scanf("%d", &status) == 1) descend(status);
  depth = 1;
  return 7;
}
