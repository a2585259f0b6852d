// A run's own seccomp filter binds that run alone, and does not get in the way of its end.
//
// inputs: refuse tight violate none
// outcomes: 'exit 0' 'exit 4' 'signal SIGSYS' 'exit 0'
// expect: prctl prctl crash in-place
// routes: yes
#include "filter.h"

int main(void) {
  read_word();
  SHOW(chdir("."));
  if (is("none")) return 0;
  if (is("refuse"))
    install_filter((int[]){SYS_chdir, -1}, SECCOMP_RET_ERRNO | EPERM, SECCOMP_RET_ALLOW);
  else
    allow_only_basics();
  if (is("tight")) return 4;
  SHOW(chdir("."));
  return 0;
}
