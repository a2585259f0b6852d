// CPU time used before __AFL_LOOP is part of the run's: the clock never goes backwards.
//
// expect: in-place
// variants: clock gettime
#include "case.h"

static long now(void) {
  return *getenv("VARIANT") == 'c' ? clock() : milliseconds(CLOCK_PROCESS_CPUTIME_ID);
}

int main(void) {
  uncounted_burn(20);
  long start = now();
  while (__AFL_LOOP(1000)) SHOW(now() >= start);
  return 0;
}
