// A run may enter a user namespace of its own; the next is outside it.
//
// inputs: enter none
// expect: unshare in-place
#include "case.h"
#include <sched.h>

int main(void) {
  read_word();
  SHOW(getuid());
  if (is("enter")) NEEDS(unshare(CLONE_NEWUSER) == 0);
  SHOW(getuid());
  return 0;
}
