// Writes to an older shared mapping last, as after a fork; writes to a private file mapping do not.
//
// inputs: 0 1 2
// expect: in-place
// history: yes
#include "case.h"

static char *shared, *private;

BEFORE_MAIN {
  shared = mmap(NULL, 3 * PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  private = mmap(NULL, 3 * PAGE, READ_WRITE, MAP_PRIVATE, open("/bin/sh", O_RDONLY), 0);
  private[PAGE] = 'p';
}

int main(void) {
  read_word();
  SHOW(shared[atoi(word) * PAGE]++);
  SHOW(private[atoi(word) * PAGE]++);
  return 0;
}
