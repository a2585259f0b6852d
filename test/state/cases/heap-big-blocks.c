// Blocks of 32 MB start clean and are given back whether or not the run frees them.
//
// inputs: leak free grow
// expect: in-place
// rounds: 6
#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 32 << 20 };

int main(void) {
  int c = getchar();
  long pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  fscanf(statm, "%*d %ld", &pages);
  fclose(statm);
  volatile char *block = malloc(SIZE);
  printf("under 160 MB resident: %d, %d %d\n", pages < 40000, block[0], block[SIZE - 4096]);
  for (int i = 0; i < SIZE; i += 4096) block[i] = c;
  if (c == 'g') block = realloc((void *)block, 2 * SIZE);
  if (c == 'f') free((void *)block);
  return 0;
}
