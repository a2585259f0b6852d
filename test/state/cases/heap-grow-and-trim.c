// A heap in use before main may grow, be trimmed below its first size, and be tuned.
//
// inputs: grow release trim tune none
// expect: in-place
// sanitizers: none address
#include "case.h"
#include <malloc.h>

enum { COUNT = 60, SIZE = 10000 };

static char *old[COUNT], *new[COUNT];

BEFORE_MAIN {
  for (int i = 0; i < COUNT; i++) old[i] = memset(malloc(SIZE), i, SIZE);
}

int main(void) {
  long sum = 0;
  read_word();
  for (int i = 0; i < COUNT; i++) sum += old[i][0] + old[i][SIZE / 2] + old[i][SIZE - 1];
  if (is("tune")) mallopt(M_PERTURB, 7), mallopt(M_TOP_PAD, 0);
  for (int i = 0; i < COUNT && !is("none"); i++) sum += (new[i] = calloc(1, SIZE))[SIZE / 2]++;
  for (int i = 0; i < COUNT && is("release"); i++) free(new[i]), free(old[i]);
  for (int i = 0; i < COUNT && is("trim"); i++) free(i % 10 ? old[i] : new[i]);
#if !__has_feature(address_sanitizer)
  if (is("trim")) SHOW(malloc_trim(0));
#endif
  SHOW(sum);
  return 0;
}
