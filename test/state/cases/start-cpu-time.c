// CPU time that start-up measured is part of the run's: the clock never goes backwards.
//
// expect: in-place
#include "case.h"

int main(void) {
  uncounted_burn(5);
  clock_t started = clock();
  read_word();
  SHOW(clock() >= started);
  return 0;
}
