// A write far past a heap that a constructor already used crashes, even after a run that grew the
// heap.
//
// inputs: grow overrun small
// outcomes: 'exit 0' 'signal SIGSEGV' 'exit 0'
// expect: in-place crash in-place
// rounds: 6
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *volatile block;

__attribute__((constructor)) static void use_heap(void) { block = malloc(16); }

int main(void) {
  int c = getchar();
  block = malloc(16);
  for (int i = 0; c == 'g' && i < 200; i++) memset(block = malloc(10000), 1, 10000);
  if (c == 'o') block[1 << 20] = 1;
  return 0;
}
