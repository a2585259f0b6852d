// A mapping marked MADV_DONTFORK before main is absent from every run.
//
// expect: in-place
#include "case.h"

static char *absent;

BEFORE_MAIN {
  absent = filled_pages(3, 'o') + PAGE;
  MUST(madvise(absent, PAGE, MADV_DONTFORK) == 0);
}

int main(void) {
  read_word();
  SHOW(absent[-1]++);
  SHOW(write(1, absent, 1));
  return 0;
}
