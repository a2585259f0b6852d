// A start-up that never ends is a hang in every run. Finding that out takes five seconds.
//
// outcomes: timeout
// expect: killed
// rounds: 2
// settings: auto main
#include "case.h"

int main(void) {
  for (volatile int spin = 0;; spin = 1) {
  }
}
