// Anonymous mappings made, moved or partly unmapped during a run are gone in the next.
//
// inputs: keep split move
// expect: in-place
#include <stdio.h>
#include <sys/mman.h>

#include "page.h"

enum { SIZE = 16 << 12 };

int main(void) {
  char *here = (char *)0x234500000000, *there = here + 16 * SIZE;
  unsigned char resident;
  int c = getchar();
  printf("mapped %d %d\n", !mincore(here, 1, &resident), !mincore(there + SIZE, 1, &resident));
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  if (mmap(here, SIZE, PROT_READ | PROT_WRITE, flags, -1, 0) != here) return 1;
  printf("%d %d\n", here[0], here[SIZE - 1]);
  here[0] = here[SIZE - 1] = c;
  if (c == 's') munmap(here + PAGE, PAGE);
  if (c == 'm')
    printf("%d\n", *(char *)mremap(here, SIZE, 2 * SIZE, MREMAP_MAYMOVE | MREMAP_FIXED, there));
  return 0;
}
