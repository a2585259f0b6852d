// Memory that a run locked is not locked in the next.
//
// inputs: old new future none
// expect: in-place in-place mlockall in-place
// routes: yes
#include "case.h"

static char *old;

BEFORE_MAIN { old = filled_pages(2, 1); }

int main(void) {
  read_word();
  char *new = filled_pages(2, 2);
  SHOW(process_status("VmLck:"));
  if (is("old")) NEEDS(CALL(mlock, old, PAGE) == 0);
  if (is("new")) NEEDS(CALL(mlock, new, PAGE) == 0);
  if (is("future")) NEEDS(CALL(mlockall, MCL_FUTURE) == 0);
  return 0;
}
