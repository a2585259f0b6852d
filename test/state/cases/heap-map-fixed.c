// Older memory that a run maps over or unmaps, wholly or in part, is back with its contents.
//
// inputs: cover cover-written seal file shared globals hole none
// expect: in-place in-place in-place in-place in-place mmap in-place in-place
// routes: yes
#include "case.h"

static char *old;
static char globals[PAGE] __attribute__((aligned(PAGE))) = "g";

BEFORE_MAIN { old = filled_pages(4, 'o'); }

static void cover(char *page, int rights, int flags, int fd) {
  MUST(CALL(mmap, page, PAGE, rights, flags | MAP_FIXED, fd, 0L) == (long)page);
  if (rights & PROT_WRITE) page[1] = 'c';
}

int main(void) {
  read_word();
  char *page = old + PAGE;
  printf("%d %d %d %d %d\n", old[0]++, page[0], page[1], globals[0], globals[1]);
  if (is("cover-written") || is("none")) page[0]++;
  if (is("cover") || is("cover-written")) cover(page, READ_WRITE, PRIVATE, -1);
  if (is("seal")) cover(page, PROT_NONE, PRIVATE, -1);
  if (is("file")) cover(page, READ_WRITE, MAP_PRIVATE, open("/bin/sh", O_RDONLY));
  if (is("shared")) cover(page, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1);
  if (is("globals")) cover(globals, READ_WRITE, PRIVATE, -1);
  if (is("hole")) MUST(CALL(munmap, page, PAGE) == 0);
  return 0;
}
