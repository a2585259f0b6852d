// Processor state that a run can change without a call is back: x87 stack, GS base, key rights.
//
// inputs: x87 segment segment-by-call keys none
// expect: in-place in-place arch_prctl in-place in-place
// cpu: x86_64
#include "case.h"
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/auxv.h>

enum { HAS_FSGSBASE = 2, HAS_KEYS = 1 << 4 };

int main(void) {
  volatile long double third = 1;
  unsigned long segment;
  unsigned unused, features;
  read_word();
  __cpuid_count(7, 0, unused, unused, features, unused);
  MUST(KERNEL(arch_prctl, ARCH_GET_GS, &segment) == 0);
  SHOW(segment);
  SHOW(third / 3 * 3000);
  if (features & HAS_KEYS) SHOW(pkey_get(5));
  if (is("keys") && features & HAS_KEYS) pkey_set(5, PKEY_DISABLE_WRITE);
  if (is("segment") && getauxval(AT_HWCAP2) & HAS_FSGSBASE)
    __asm__ volatile("wrgsbase %0" : : "r"(4096L));
  if (is("segment-by-call")) MUST(KERNEL(arch_prctl, ARCH_SET_GS, 8192L) == 0);
  if (is("x87")) __asm__ volatile("pxor %mm0, %mm0");
  return 0;
}
