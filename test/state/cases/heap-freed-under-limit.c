// Memory that has been freed does not count against a limit, whoever sets that and whenever.
//
// inputs: old new unlimited
// expect: in-place
// expect if late: setrlimit|in-place in-place in-place
// variants: before early late
// rounds: 6
#include "case.h"

#define MIB (1L << 20)

static char *old;
static struct rlimit limit;

static char *map(long size) {
  char *start = mmap(NULL, size, READ_WRITE, PRIVATE, -1, 0);
  return start == MAP_FAILED ? NULL : memset(start, 1, 16 * PAGE);
}

static void limit_if(char variant) {
  if (*getenv("VARIANT") == variant && !is("unlimited")) MUST(setrlimit(RLIMIT_AS, &limit) == 0);
}

BEFORE_MAIN {
  getrlimit(RLIMIT_AS, &limit);
  limit.rlim_cur = 1024 * MIB;
  old = map(400 * MIB);
  limit_if('b');
}

int main(void) {
  char *blocks[3];
  read_word();
  limit_if('e');
  if (is("old")) munmap(old, 400 * MIB);
  for (int i = 0; i < 3; i++) MUST(blocks[i] = map(100 * MIB));
  for (int i = 0; i < 3; i++) munmap(blocks[i], 100 * MIB);
  limit_if('l');
  SHOW(map((is("old") ? 700 : 350) * MIB) != NULL);
  return 0;
}
