// A run has no parent-death signal and is no subreaper, unless it asks for that itself.
//
// inputs: signal reaper none
// expect: in-place prctl in-place
// routes: yes
#include "case.h"

int main(void) {
  int death_signal, subreaper;
  read_word();
  MUST(CALL(prctl, PR_GET_PDEATHSIG, &death_signal) == 0);
  MUST(CALL(prctl, PR_GET_CHILD_SUBREAPER, &subreaper) == 0);
  SHOW(death_signal);
  SHOW(subreaper);
  if (is("signal")) MUST(CALL(prctl, PR_SET_PDEATHSIG, (long)SIGHUP) == 0);
  if (is("reaper")) MUST(CALL(prctl, PR_SET_CHILD_SUBREAPER, 1L) == 0);
  return 0;
}
