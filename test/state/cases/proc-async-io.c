// A kernel context for asynchronous I/O ends with its run.
//
// inputs: set-up none
// expect: io_submit
#include "case.h"

static unsigned long *last_context;

BEFORE_MAIN { last_context = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0); }

int main(void) {
  unsigned long context = 0;
  read_word();
  SHOW(KERNEL(io_submit, *last_context));
  if (is("none")) return 0;
  NEEDS(KERNEL(io_setup, 1, &context) == 0);
  *last_context = context;
  return 0;
}
