// malloc never hands out bytes written by an earlier run, and calloc hands out zeros.
//
// inputs: free keep
// expect: in-place
#include <stdio.h>
#include <stdlib.h>

int main(void) {
  volatile long *blocks[12];
  int found = 0;
  for (int b = 0; b < 12; b++) {
    int words = 8 << b;
    blocks[b] = b % 3 ? malloc(words * sizeof(long)) : calloc(words, sizeof(long));
    for (int i = 0; i < words; i++) {
      found += blocks[b][i] == 0x5a5a12345a5a4321;
      blocks[b][i] = 0x5a5a12345a5a4321;
    }
  }
  int c = getchar();
  printf("%d words left over\n", found);
  for (int b = 0; b < 12 && c == 'f'; b++) free((void *)blocks[b]);
  return 0;
}
