// The heap may be several mappings, and one step of the break may give back all of them. It grows a
// new one in each process that inherits it, and advice or other rights split it too.
//
// inputs: shrink steps regrow none
// expect: in-place
// expect if protected assembly: brk brk brk in-place
// routes: yes
// variants: grown advised protected holed
#include "case.h"

enum { PAGES = 24, THIRD = PAGES / 3 };

static char *base;

static void grow(int pages, char fill) { memset(sbrk(pages * PAGE), fill, pages * PAGE); }
static void move_to(int page) { MUST(KERNEL(brk, base + page * PAGE) == (long)base + page * PAGE); }

BEFORE_MAIN {
  const char *variant = getenv("VARIANT");
  sbrk(PAGE - (long)sbrk(0) % PAGE);
  base = sbrk(0);
  grow(2 * THIRD, 'c');
  char *middle = base + THIRD * PAGE;
  if (*variant == 'a') MUST(madvise(middle, PAGE, MADV_RANDOM) == 0);
  if (*variant == 'p') MUST(mprotect(middle, PAGE, PROT_READ) == 0);
  if (*variant == 'h') MUST(munmap(middle, PAGE) == 0);
}

static void shrink_to(int page) {
  if (route == 'l') MUST(brk(base + page * PAGE) == 0);
  move_to(page);
}

int main(void) {
  grow(THIRD, 'm');
  read_word();
  for (char *page = base; page < base + PAGES * PAGE; page += PAGE)
    dprintf(1, "%d ", is_mapped(page) ? *page : -1);
  base[2 * PAGE] = base[(PAGES - 1) * PAGE] = *word;
  if (is("steps")) shrink_to(PAGES - 2);
  if (!is("none")) shrink_to(1);
  if (is("regrow")) move_to(PAGES + 1), SHOW(base[2 * PAGE]++);
  return 0;
}
