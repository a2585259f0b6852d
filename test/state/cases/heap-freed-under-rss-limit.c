// Memory that a run has freed does not count against CLOSUREX_RSS_LIMIT_MB.
//
// inputs: old new
// expect: dirty-pages in-place
// env: CLOSUREX_RSS_LIMIT_MB=64
// rounds: 2
#include "case.h"

enum { MIB_PAGES = (1 << 20) / PAGE };

static char *old;

BEFORE_MAIN { old = filled_pages(24 * MIB_PAGES, 'c'); }

int main(void) {
  read_word();
  if (is("old")) munmap(old, 24 * MIB_PAGES * PAGE);
  if (is("new")) munmap(filled_pages(14 * MIB_PAGES, 'n'), 14 * MIB_PAGES * PAGE);
  SHOW(*filled_pages((is("old") ? 54 : 30) * MIB_PAGES, 'm'));
  return 0;
}
