// An uninitialised local never holds bytes that an earlier run left on the stack.
//
// inputs: a b
// expect: in-place
#include <stdio.h>

enum { WORDS = 4096 };

__attribute__((noinline)) static int find_then_fill(volatile long *words) {
  int found = 0;
  for (int i = 0; i < WORDS; i++) {
    found += words[i] == 0x5a5a12345a5a0000 + i;
    words[i] = 0x5a5a12345a5a0000 + i;
  }
  return found;
}

int main(void) {
  long words[WORDS];
  printf("%d words left over\n", find_then_fill(words));
  return 0;
}
