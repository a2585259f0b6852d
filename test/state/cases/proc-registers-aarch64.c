// Processor state that a run can change without a call is back: rounding, the flags of floating
// point, and the thread pointer.
//
// inputs: rounding flags pointer none
// expect: in-place
// cpu: aarch64
#include "case.h"

static __thread int own = 7;

int main(void) {
  static long elsewhere[1024];
  unsigned long control, status;
  read_word();
  __asm__ volatile("mrs %0, fpcr; mrs %1, fpsr" : "=r"(control), "=r"(status));
  SHOW(control);
  SHOW(status);
  SHOW(own++);
  if (is("rounding")) __asm__ volatile("msr fpcr, %0" : : "r"(3UL << 22));
  if (is("flags")) __asm__ volatile("msr fpsr, %0" : : "r"(0x1fUL));
  if (!is("pointer")) return 0;
  char *pointer = __builtin_thread_pointer();
  size_t below = pointer - (char *)pthread_self();
  memcpy(elsewhere, pointer - below, below + 128);
  __asm__ volatile("msr tpidr_el0, %0" : : "r"((char *)elsewhere + below));
  _exit(0);
}
