// One fault that fills a huge page of a private file mapping does not cover for other writes.
//
// inputs: a b c d e f g h
// expect: in-place
// variants: zero memory
#include "case.h"

static volatile char *pool, state[64][PAGE];

BEFORE_MAIN {
  int fd = *getenv("VARIANT") == 'z' ? open("/dev/zero", O_RDWR) : memfd_create("pool", 0);
  ftruncate(fd, 64 << 20);
  pool = mmap(NULL, 64 << 20, READ_WRITE, MAP_PRIVATE, fd, 0);
  close(fd);
  madvise((void *)pool, 64 << 20, MADV_HUGEPAGE);
}

int main(void) {
  long stale = 0;
  read_word();
  long chosen = *word - 'a';
  for (long i = 0; i < 16; i++) stale += pool[i << 22];
  for (long i = 0; i < 64; i++) stale += state[i][0];
  SHOW(stale);
  pool[chosen << 22] = pool[(chosen + 8) << 22] = state[chosen * 8][0] = 1;
  return 0;
}
