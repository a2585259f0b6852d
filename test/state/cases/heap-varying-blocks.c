// Large blocks of many sizes, grown, shrunk, freed or leaked, are clean and keep their contents.
//
// inputs: 1 2 3 5 8 13 21 34
// expect: in-place
// sanitizers: none address
// rounds: 3
#include "case.h"

static long sample(const volatile char *block, size_t size) {
  long sum = 0;
  for (size_t at = 0; at < size; at += 5 * PAGE) sum += block[at];
  return sum;
}

static char *mark(char *block, size_t size) {
  for (size_t at = 0; at < size; at += 5 * PAGE) block[at] = 1;
  return block;
}

int main(void) {
  read_word();
  for (size_t step = 1, n = atoi(word); step <= 4; step++) {
    size_t size = 30000 * n * step, other = step % 2 ? size * 2 : size / 3;
    char *block = calloc(1, size);
    SHOW(sample(block, size));
    block = realloc(mark(block, size), other);
    SHOW(sample(block, other < size ? other : size));
    if (mark(block, other) && (n + step) % 3) free(block);
  }
  return 0;
}
