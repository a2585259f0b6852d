// A harness that watches for its parent's end does not see one.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// needs: hooks
// settings: auto
#include "case.h"

int main(void) {
  pid_t parent = getppid();
  while (__AFL_LOOP(1000)) {
    read_word();
    SHOW(getppid() == parent);
    if (is("crash")) abort();
  }
  return 0;
}
