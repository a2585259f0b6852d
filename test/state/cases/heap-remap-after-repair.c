// A mapping from before main can be resized whole, although earlier runs changed parts of it.
//
// inputs: unmap discard protect resize
// expect: in-place
// routes: yes
#include "case.h"

static char *area;

__attribute__((constructor)) static void set_up(void) {
  area = mmap(NULL, 300 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(area, 7, 8 * PAGE);
}

int main(void) {
  read_word();
  if (is("unmap")) CALL(munmap, area + 6 * PAGE, 2 * (long)PAGE);
  if (is("discard")) CALL(madvise, area + PAGE, (long)PAGE, MADV_DONTNEED);
  if (is("protect")) CALL(mprotect, area + 2 * PAGE, (long)PAGE, PROT_READ);
  if (is("resize"))
    area = (char *)CALL(mremap, area, 8 * (long)PAGE, 20 * (long)PAGE, MREMAP_MAYMOVE);
  printf("%d %d\n", area[0], area[PAGE]);
  return 0;
}
