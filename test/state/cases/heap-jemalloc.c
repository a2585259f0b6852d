// A preloaded jemalloc, with its own arenas and its own use of mmap and madvise, starts afresh.
//
// inputs: 1 40 900
// expect: in-place
// env: LD_PRELOAD=libjemalloc.so.2 MALLOC_CONF=dirty_decay_ms:0
#include "case.h"
#include <dlfcn.h>

static char *old;

BEFORE_MAIN { old = memset(malloc(100000), 'o', 100000); }

int main(void) {
  long sum = 0;
  read_word();
  NEEDS(dlsym(RTLD_DEFAULT, "mallctl") && "libjemalloc2 is installed");
  SHOW(old[50000]++);
  free(old);
  for (int i = 1; i <= 30; i++) {
    volatile char *block = calloc(atoi(word), 100 * i);
    sum += block[atoi(word) * 50 * i]++;
    if (i % 2) free((void *)block);
  }
  SHOW(sum);
  return 0;
}
