// Prints how many pages of a new block are not zero. The input "more" writes to more of them.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../cases/page.h"

enum { PAGES = 1024, USUAL = 8 };

int main(void) {
  char letter = 0, text[16];
  int dirty = 0;
  read(0, &letter, 1);
  volatile char *block =
      mmap(NULL, PAGES * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int page = 0; page < (letter == 'm' ? 2 * USUAL : USUAL); page++)
    dirty += __sync_lock_test_and_set(&block[page * PAGE], 1);
  write(1, text, snprintf(text, sizeof text, "%d\n", dirty));
  _exit(0);
}
