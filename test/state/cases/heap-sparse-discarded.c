// Discarding one page of a vast, sparse mapping does not cover for a write to another.
//
// inputs: look discard write
// expect: in-place
// expect if no-pagemap-scan: in-place in-place untracked-write
// rounds: 8
#include "case.h"

static char *vast;

BEFORE_MAIN {
  vast = mmap(NULL, 4L << 30, READ_WRITE, PRIVATE | MAP_NORESERVE, -1, 0);
  NEEDS(vast != MAP_FAILED);
  *(volatile char *)vast = 0;
}

int main(void) {
  read_word();
  SHOW(vast[1 << 20]);
  if (is("write")) vast[1 << 20] = 1;
  return is("discard") ? KERNEL(madvise, vast, 4L << 20, MADV_DONTNEED) : 0;
}
