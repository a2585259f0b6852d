// A coroutine's stack from before main grows downwards with no call, and is small again next time.
//
// inputs: shallow deep protect
// expect: in-place untracked-write mprotect
// rounds: 8
#include "case.h"

enum { PAGES = 4, ROOM = 4096 };

static volatile char *stack;

BEFORE_MAIN {
  char *room = mmap(NULL, ROOM * PAGE, PROT_NONE, PRIVATE, -1, 0);
  munmap(room, ROOM * PAGE);
  stack = mmap(room + ROOM / 2 * PAGE, PAGES * PAGE, READ_WRITE, PRIVATE | MAP_GROWSDOWN, -1, 0);
}

int main(void) {
  read_word();
  SHOW(is_mapped(stack - PAGE));
  SHOW(stack[0]++);
  if (is("deep")) SHOW(stack[-1]++);
  if (is("protect")) mprotect((char *)stack, PAGES * PAGE, PROT_READ);
  return 0;
}
