// Whether a mapping may grow beyond the machine's memory depends on MAP_NORESERVE, not on what
// earlier runs did to it or mapped in its place.
//
// inputs: protect old new reserve other
// expect: in-place
// variants: counted uncounted
// rounds: 8
#include <sys/sysinfo.h>

#include "case.h"

#define SIZE (64L * PAGE)

static char *old, *reserve;
static long too_much;
static int flags = PRIVATE;

static char *map(int flags) { return memset(mmap(NULL, SIZE, READ_WRITE, flags, -1, 0), 1, SIZE); }

BEFORE_MAIN {
  struct sysinfo machine;
  sysinfo(&machine);
  too_much = ((machine.totalram + machine.totalswap) * machine.mem_unit / SIZE + 64) * SIZE;
  if (*getenv("VARIANT") == 'u') flags |= MAP_NORESERVE;
  old = map(flags);
  reserve = mmap(NULL, too_much, PROT_NONE, flags, -1, 0);
  NEEDS(reserve != MAP_FAILED);
}

static int can_grow(char *area) {
  area = mremap(area, SIZE, 2 * SIZE, MREMAP_MAYMOVE);
  return mremap(area, 2 * SIZE, too_much, MREMAP_MAYMOVE) != MAP_FAILED;
}

int main(void) {
  read_word();
  if (is("protect")) mprotect(old, SIZE, PROT_READ), mprotect(reserve, too_much, PROT_READ);
  if (is("old")) SHOW(mremap(old, SIZE, too_much, MREMAP_MAYMOVE) != MAP_FAILED);
  if (is("new")) SHOW(can_grow(map(flags))), SHOW(can_grow(old));
  if (is("reserve")) SHOW(mprotect(reserve, too_much, READ_WRITE));
  if (is("other")) map(flags ^ MAP_NORESERVE);
  return 0;
}
