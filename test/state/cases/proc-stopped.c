// A run that stops itself is a hang.
//
// inputs: stop none
// outcomes: timeout 'exit 0'
// expect: killed in-place
// rounds: 2
#include "case.h"

int main(void) {
  read_word();
  if (is("stop")) raise(SIGSTOP);
  return 0;
}
