/* In 64-bit mode nothing uses %es. A program may load it with the null selector 1, and the `iret`
 * by which the kernel returns from a fault or an interrupt turns that into 0. A kernel that returns
 * in another way, as with FRED, leaves it alone. */
#include "libclosurex/arch/cpu.h"

static void load(unsigned selector) {
  __asm__ volatile("mov %0, %%es" : : "r"(selector) : "memory");
}

void cx_tripwire_set(void) { load(1); }

bool cx_tripwire_is_whole(void) {
  uint16_t selector = 0;
  __asm__ volatile("mov %%es, %0" : "=r"(selector) : : "memory");
  return selector;
}

/* Some CPUs go by the rights of the last real segment that was loaded, so both histories are tried.
 */
bool cx_tripwire_works(volatile char *untouched) {
  unsigned real = 0;
  __asm__("mov %%ss, %0" : "=r"(real));
  for (size_t page = 0; page < CX_TRIPWIRE_PAGES; page++) {
    load(page % 2 ? real : 0);
    cx_tripwire_set();
    untouched[page * CX_PAGE] = 1;
    bool has_missed = cx_tripwire_is_whole();
    load(0);
    if (has_missed) return false;
  }
  return true;
}
