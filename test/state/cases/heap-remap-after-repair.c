// A mapping from before main can be resized whole, although earlier runs changed parts of it.
//
// inputs: unmap discard protect resize
// expect: in-place
// routes: yes
#include "case.h"

static char *area;

__attribute__((constructor)) static void set_up(void) {
  area = mmap(NULL, 300 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(area, 7, 8 * 4096);
}

int main(void) {
  read_word();
  if (is("unmap")) CALL(munmap, area + 6 * 4096, 2 * 4096L);
  if (is("discard")) CALL(madvise, area + 4096, 4096L, MADV_DONTNEED);
  if (is("protect")) CALL(mprotect, area + 2 * 4096, 4096L, PROT_READ);
  if (is("resize")) area = (char *)CALL(mremap, area, 8 * 4096L, 20 * 4096L, MREMAP_MAYMOVE);
  printf("%d %d\n", area[0], area[4096]);
  return 0;
}
