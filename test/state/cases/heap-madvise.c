// Older pages that a run discards or gives other advice about are as before in the next.
//
// inputs: discard discard-written discard-data free populate no-fork wipe none
// expect: in-place in-place madvise in-place in-place in-place in-place in-place
// routes: yes
#include "case.h"

enum { POPULATE_WRITE = 23 };

static char *old;
static char data[PAGE] __attribute__((aligned(PAGE))) = "file";

BEFORE_MAIN { old = filled_pages(4, 'o'), data[0] = 'F'; }

int main(void) {
  read_word();
  printf("%c %c %s\n", old[0], old[PAGE], data);
  pid_t child = fork();
  if (child == 0) _exit(old[PAGE]);
  SHOW(status_of(child));
  if (is("discard-written")) old[PAGE] = 'w';
  if (is("discard") || is("discard-written"))
    MUST(CALL(madvise, old + PAGE, PAGE, MADV_DONTNEED) == 0);
  if (is("discard-data")) MUST(CALL(madvise, data, PAGE, MADV_DONTNEED) == 0);
  if (is("free")) return CALL(madvise, old + PAGE, PAGE, MADV_FREE);
  if (is("populate") && CALL(madvise, old, 4 * PAGE, POPULATE_WRITE) == 0) old[0] = 'p';
  if (is("no-fork")) MUST(CALL(madvise, old, 4 * PAGE, MADV_DONTFORK) == 0);
  if (is("wipe")) MUST(CALL(madvise, old, 4 * PAGE, MADV_WIPEONFORK) == 0);
  printf("%d %d %s\n", old[0], old[PAGE], data);
  return 0;
}
