// A harness that makes a group or a session before __AFL_LOOP leads it in every run.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// settings: auto-checked
// variants: group session
#include "case.h"

int main(void) {
  MUST((*getenv("VARIANT") == 'g' ? setpgid(0, 0) : setsid()) >= 0);
  while (__AFL_LOOP(1000)) {
    read_word();
    SHOW(getpgrp() == getpid());
    SHOW(getsid(0) == getpid());
    if (is("crash")) abort();
  }
  return 0;
}
