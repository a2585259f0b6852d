// A harness that ends its iteration with SIGSTOP, and has the macro only to be taken for
// persistent.
//
// inputs: a crash
// outcomes: 'exit 0' 'signal SIGABRT'
// expect: in-place crash
// forked-first: 3
// compare: outcome stdout
// settings: auto auto-checked
#include "case.h"

int main(void) {
  for (int count = 0; count < 1000; count++) {
    read_word();
    SHOW(count);
    if (is("crash")) abort();
    raise(SIGSTOP);
  }
  __AFL_LOOP(0);
}
