// A run may lead a new session or process group; the next is an ordinary member of the first one.
//
// inputs: session group none
// expect: setsid setpgid in-place
// routes: yes
#include "case.h"

static pid_t first_session, first_group;

BEFORE_MAIN { first_session = getsid(0), first_group = getpgrp(); }

int main(void) {
  read_word();
  SHOW(getsid(0) == first_session);
  SHOW(getpgrp() == first_group);
  SHOW(gettid() == getpid());
  if (is("session")) MUST(KERNEL(setsid) == getpid());
  if (is("group")) MUST(CALL(setpgid, 0, 0) == 0);
  return 0;
}
