// A run's mappings keep their contents even when together they cover a terabyte.
//
// inputs: few many
// expect: in-place mmap
// needs: hooks
#include "case.h"

#define SIZE (16L << 30)
#define STEP (1L << 30)

static long to_boundary(const char *start) { return -(unsigned long)start % STEP; }

int main(void) {
  char *vast[64], *block = filled_pages(16, 1);
  int lost = 0;
  read_word();
  int count = is("many") ? 64 : 1;
  for (int i = 0; i < count; i++) {
    vast[i] = mmap(NULL, SIZE, READ_WRITE, PRIVATE | MAP_NORESERVE, -1, 0);
    NEEDS(vast[i] != MAP_FAILED);
    madvise(vast[i], SIZE, MADV_NOHUGEPAGE);
    for (long at = 0; at < SIZE; at += STEP) vast[i][at + to_boundary(vast[i])] = 1;
  }
  munmap(block, 16 * PAGE);
  for (int i = 0; i < count; i++)
    for (long at = 0; at < SIZE; at += STEP) lost += !vast[i][at + to_boundary(vast[i])];
  SHOW(lost);
  return 0;
}
