// A run that changes its user and changes back may still have lost something, but no other run has.
//
// inputs: effective file-system none
// expect: in-place|setresuid in-place|setfsuid in-place
#include "case.h"
#include <sys/fsuid.h>

enum { NOBODY = 65534 };

int main(void) {
  read_word();
  SHOW(prctl(PR_GET_DUMPABLE));
  NEEDS(geteuid() == 0);
  if (is("effective")) NEEDS(seteuid(NOBODY) == 0 && seteuid(0) == 0);
  if (is("file-system")) setfsuid(NOBODY), setfsuid(0);
  return 0;
}
