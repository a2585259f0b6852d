// A mapping from before main grows where it is if there is room above it, and moves if there is
// not.
//
// inputs: fits beyond twice
// expect: in-place
// routes: yes
#include "case.h"

enum { PAGES = 40 };

static char *area;

BEFORE_MAIN { area = filled_pages(3 * PAGES + 1, 'c'); }

static void grow(long from, long to) {
  char *grown = (char *)CALL(mremap, area, from * PAGE, to * PAGE, MREMAP_MAYMOVE);
  MUST(grown != MAP_FAILED);
  SHOW(grown == area);
  area = grown;
  SHOW(area[from * PAGE - 1]++);
  SHOW(area[to * PAGE - 1]++);
}

int main(void) {
  munmap(area + PAGES * PAGE, 2 * PAGES * PAGE);
  read_word();
  grow(PAGES, is("beyond") ? 4 * PAGES : 2 * PAGES);
  if (is("twice")) grow(2 * PAGES, 3 * PAGES);
  return 0;
}
