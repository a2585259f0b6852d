// Writes to older memory that asked for huge pages are undone, though one fault maps many pages.
//
// inputs: 1 300 700 1500
// expect: in-place
#include "case.h"

enum { PAGES = 2048 };

static char *old;

BEFORE_MAIN {
  old = mmap(NULL, PAGES * PAGE, READ_WRITE, PRIVATE, -1, 0);
  madvise(old, PAGES * PAGE, MADV_HUGEPAGE);
  memset(old, 1, PAGES / 2 * PAGE);
}

int main(void) {
  long sum = 0;
  read_word();
  old[atoi(word) * PAGE]++;
  old[(atoi(word) + 7) * PAGE]++;
  for (int i = 0; i < PAGES; i++) sum += old[i * PAGE];
  SHOW(sum);
  return 0;
}
