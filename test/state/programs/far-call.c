// Holds a call, never made, whose distance has the bytes of x86's rdseed instruction.
#include <stdio.h>

int main(void) {
#ifdef __x86_64__
  __asm__ volatile("jmp 1f; call . + 5 - 0x38f1; 1:");
#endif
  return getchar() == EOF;
}
