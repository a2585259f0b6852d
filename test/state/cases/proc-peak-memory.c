// The peak memory use that getrusage reports is this run's, not that of a larger run before it.
//
// inputs: large small
// expect: in-place
// rounds: 3
#include "case.h"

int main(void) {
  struct rusage usage;
  read_word();
  MUST(getrusage(RUSAGE_SELF, &usage) == 0);
  SHOW(usage.ru_maxrss < 30000);
  if (is("large")) filled_pages(10000, 1);
  return 0;
}
