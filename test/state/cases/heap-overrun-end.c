// An access far past the end of a small heap faults, however much heap an earlier run used.
//
// inputs: grow overrun small
// outcomes: 'exit 0' 'signal SIGSEGV' 'exit 0'
// expect: in-place crash in-place
// rounds: 8
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *volatile block;

int main(void) {
  int c = getchar();
  block = malloc(16);
  if (c == 'g')
    for (int i = 0; i < 400; i++) memset(block = malloc(10000), 1, 10000);
  if (c == 'o') block[1 << 20] = 1;
  puts("done");
  return 0;
}
