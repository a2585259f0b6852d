// A run may unmap part of a reserve that earlier runs opened, and map something else there.
//
// inputs: open reuse
// expect: in-place
// rounds: 8
#include "case.h"

enum { PAGES = 4096 };

static char *reserve;

BEFORE_MAIN { reserve = mmap(NULL, 2 * PAGES * PAGE, PROT_NONE, PRIVATE, -1, 0); }

static void open_pages(int count) {
  MUST(mprotect(reserve, count * PAGE, READ_WRITE) == 0);
  SHOW(reserve[0]++);
}

int main(void) {
  read_word();
  if (is("open")) return open_pages(2 * PAGES), 0;
  munmap(reserve + PAGE, (2 * PAGES - 1) * PAGE);
  char *block = mmap(NULL, PAGES * PAGE + PAGE, READ_WRITE, PRIVATE, -1, 0);
  block[0] = 1;
  open_pages(1);
  SHOW(block[0]);
  return 0;
}
