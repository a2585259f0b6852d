// Start-up may take a fault and go on from its handler.
//
// inputs: a b
// expect: in-place
#include "case.h"

static char *lazy;

static void provide(int number) { mprotect(lazy, PAGE, READ_WRITE); }

int main(void) {
  lazy = mmap(NULL, PAGE, PROT_NONE, PRIVATE, -1, 0);
  signal(SIGSEGV, provide);
  *(volatile char *)lazy = 5;
  read_word();
  SHOW(lazy[0]++);
  return 0;
}
