// Mappings at addresses that the run chose, far from all others, are gone in the next.
//
// inputs: hint fixed no-replace low moved none
// expect: in-place
// routes: yes
#include "case.h"

#ifndef MAP_32BIT // which only x86-64 has
#define MAP_32BIT 0
#endif

static char *const far = (char *)0x200000000000;
static char **last_low;

BEFORE_MAIN { last_low = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0); }

static char *map(char *address, int flags) {
  char *page = (char *)CALL(mmap, address, PAGE, READ_WRITE, PRIVATE | flags, -1, 0L);
  MUST(page != MAP_FAILED);
  SHOW(page[0]++);
  return page;
}

int main(void) {
  read_word();
  SHOW(is_mapped(far));
  SHOW(is_mapped(*last_low));
  if (is("hint")) SHOW(map(far, 0) == far);
  if (is("fixed")) map(far, MAP_FIXED);
  if (is("no-replace")) map(far, MAP_FIXED_NOREPLACE);
  if (is("low")) *last_low = map(NULL, MAP_32BIT);
  if (is("moved")) SHOW(CALL(mremap, map(NULL, 0), PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, far));
  return 0;
}
