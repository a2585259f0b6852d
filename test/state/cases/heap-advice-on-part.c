// Advice on a part of a mapping splits it, which does not stop a later run's mapping from growing.
//
// inputs: advise grow
// expect: in-place
// routes: yes
#include "case.h"

int main(void) {
  read_word();
  char *block = filled_pages(16, 1);
  if (is("advise")) return CALL(madvise, block + 4 * PAGE, 4L * PAGE, MADV_DONTDUMP);
  SHOW(mremap(block, 16 * PAGE, 32 * PAGE, MREMAP_MAYMOVE) != MAP_FAILED);
  return 0;
}
