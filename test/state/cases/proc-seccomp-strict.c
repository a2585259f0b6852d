// A run may enter seccomp's strict mode, where it can read, write and exit and nothing else.
//
// inputs: obey violate none
// outcomes: 'exit 4' 'signal SIGKILL' 'exit 0'
// expect: forked forked in-place
// routes: yes
#include "case.h"
#include <linux/seccomp.h>

int main(void) {
  read_word();
  if (is("none")) return 0;
  NEEDS(CALL(prctl, PR_SET_SECCOMP, (long)SECCOMP_MODE_STRICT) == 0);
  write(1, "confined\n", 9);
  if (is("violate")) KERNEL(getppid);
  return KERNEL(exit, 4);
}
