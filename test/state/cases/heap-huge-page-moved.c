// Where new mappings get huge pages, one that is moved off its boundary still stands for one fault.
//
// inputs: 0 1 2 3 4 5 6 7
// expect: in-place
#include "case.h"

static volatile char pages[8][PAGE];

int main(void) {
  int sum = 0;
  read_word();
  for (int i = 0; i < 8; i++) sum += pages[i][0];
  SHOW(sum);
  char *block = mmap(NULL, 1024 * PAGE, READ_WRITE, PRIVATE, -1, 0);
  block[512 * PAGE] = 1;
  pages[atoi(word)][0] = 1;
  return mremap(block, 1024 * PAGE, 2051 * PAGE, MREMAP_MAYMOVE) == MAP_FAILED;
}
