/* No register here shows that the kernel has been entered. */
#include "libclosurex/arch/cpu.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): as cpu.h declares it */
bool cx_tripwire_works(volatile char *untouched) {
  (void)untouched;
  return false;
}

void cx_tripwire_set(void) {}

bool cx_tripwire_is_whole(void) { return false; }
