// An older mapping that a run shrinks, grows, moves or moves another onto is back as it was.
//
// inputs: shrink grow move onto leave-empty new none
// expect: in-place
// routes: yes
#include "case.h"

static char *old;

BEFORE_MAIN { old = filled_pages(4, 'o'); }

static void remap(char *from, long pages, int flags, char *to) {
  char *moved = (char *)CALL(mremap, from, 4L * PAGE, pages * PAGE, flags, to);
  NEEDS(moved != MAP_FAILED);
  SHOW(moved[0]++);
  SHOW(moved[pages * PAGE - 1]++);
}

int main(void) {
  read_word();
  for (int i = 0; i < 4; i++) SHOW(old[i * PAGE] + old[i * PAGE + PAGE - 1]);
  char *new = filled_pages(4, 'n');
  if (is("shrink")) remap(old, 1, 0, NULL);
  if (is("grow")) remap(old, 300, MREMAP_MAYMOVE, NULL);
  if (is("move")) remap(old, 4, MREMAP_MAYMOVE | MREMAP_FIXED, new);
  if (is("onto")) remap(new, 4, MREMAP_MAYMOVE | MREMAP_FIXED, old);
  if (is("leave-empty")) remap(old, 4, MREMAP_MAYMOVE | MREMAP_DONTUNMAP, NULL);
  if (is("new")) remap(new, 300, MREMAP_MAYMOVE, NULL);
  return 0;
}
