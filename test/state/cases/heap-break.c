// The break is back after it grew, or fell below where it was before main, with the pages under it.
//
// inputs: grow shrink shrink-and-grow none
// expect: in-place
// routes: yes
#include "case.h"

static char *top;

BEFORE_MAIN {
  void *volatile heap_in_use = malloc(1);
  top = (char *)memset(sbrk(8 * PAGE), 'o', 8 * PAGE) + 8 * PAGE;
}

static void set_break(char *end) {
  if (route == 'l') MUST(brk(end) == 0);
  if (route != 'l') MUST(KERNEL(brk, end) == (long)end);
}

int main(void) {
  read_word();
  SHOW((char *)KERNEL(brk, 0L) - top);
  SHOW(top[-1] + top[-3 * PAGE]);
  SHOW(is_mapped(top + PAGE));
  if (is("shrink") || is("shrink-and-grow")) set_break(top - 4 * PAGE);
  if (is("grow") || is("shrink-and-grow")) {
    set_break(top + 20 * PAGE);
    SHOW(top[-1]++ + top[PAGE]++);
  }
  return 0;
}
