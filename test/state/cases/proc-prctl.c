// What a run sets with prctl is back in the next.
//
// inputs: name dumpable slack capabilities huge none
// expect: in-place in-place prctl prctl prctl in-place
// routes: yes
#include "case.h"

int main(void) {
  char name[16];
  read_word();
  MUST(prctl(PR_GET_NAME, name) == 0);
  puts(name);
  SHOW(prctl(PR_GET_DUMPABLE));
  SHOW(prctl(PR_GET_TIMERSLACK));
  SHOW(prctl(PR_GET_KEEPCAPS));
  SHOW(prctl(PR_GET_THP_DISABLE, 0L, 0L, 0L, 0L));
  if (is("name")) MUST(CALL(prctl, PR_SET_NAME, "renamed") == 0);
  if (is("dumpable")) MUST(CALL(prctl, PR_SET_DUMPABLE, 0L) == 0);
  if (is("slack")) MUST(CALL(prctl, PR_SET_TIMERSLACK, 12345L) == 0);
  if (is("capabilities")) MUST(CALL(prctl, PR_SET_KEEPCAPS, 1L) == 0);
  if (is("huge")) MUST(CALL(prctl, PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L) == 0);
  return 0;
}
