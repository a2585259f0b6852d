// A large block is gone once freed: using it faults, although earlier runs used blocks of the same
// size.
//
// inputs: free keep stale
// outcomes: 'exit 0' 'exit 0' 'signal SIGSEGV'
// expect: in-place in-place crash
// rounds: 8
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *volatile block;

int main(void) {
  int c = getchar();
  block = malloc(1 << 20);
  printf("%d\n", block[500000]);
  memset(block, 7, 1 << 20);
  if (c != 'k') free(block);
  if (c == 's') block[500000] = 1;
  return 0;
}
