// Guard pages that are markers inside a writable mapping, as in the thread stacks of glibc 2.42.
//
// inputs: write discard protect overflow
// outcomes: 'exit 0' 'exit 0' 'exit 0' 'signal SIGSEGV'
// expect: in-place in-place mprotect crash
#include "case.h"

enum { PAGES = 8, GUARD_INSTALL = 102 };

static char *stack;

BEFORE_MAIN {
  stack = filled_pages(PAGES, 'c');
  if (madvise(stack, PAGE, GUARD_INSTALL)) stack = NULL;
}

int main(void) {
  NEEDS(stack);
  read_word();
  SHOW(stack[PAGE]++);
  if (is("discard")) madvise(stack, PAGES * PAGE, MADV_DONTNEED);
  if (is("protect")) mprotect(stack, PAGES * PAGE, PROT_READ);
  if (is("overflow")) SHOW(stack[0]);
  return 0;
}
