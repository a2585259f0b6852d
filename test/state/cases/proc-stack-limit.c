// A lower limit on the stack holds although an earlier run has grown the stack beyond it.
//
// inputs: deep limited limited-shallow
// outcomes: 'exit 0' 'signal SIGSEGV' 'exit 0'
// expect: in-place crash in-place
// needs: hooks
// compare: outcome stdout
#include <alloca.h>

#include "case.h"

int main(void) {
  struct rlimit limit;
  read_word();
  getrlimit(RLIMIT_STACK, &limit);
  limit.rlim_cur = 1 << 19;
  if (!is("deep")) MUST(setrlimit(RLIMIT_STACK, &limit) == 0);
  long size = is("limited-shallow") ? 1 << 18 : 1 << 20, sum = 0;
  volatile char *frame = alloca(size);
  for (long at = size - 4 * PAGE; at > 0; at -= PAGE) sum += frame[at]++ != 0;
  SHOW(sum);
}
