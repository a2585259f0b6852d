// A start-up that never ends is a hang in every run.
//
// outcomes: timeout
// rounds: 2
#include "case.h"

int main(void) {
  for (volatile int spin = 0;; spin = 1) {
  }
}
