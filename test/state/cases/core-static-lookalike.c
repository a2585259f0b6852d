// In a static build, bytes that only look like `mov $NUMBER, %eax; syscall` are left as they are.
//
// inputs: a b
// expect: in-place
// flags: -static
// cpu: x86_64
#include "case.h"

static struct {
  char padding[SYS_dup3];
  int tag;
} record;

// Some hand-written assembly keeps its tables among its code.
extern const unsigned char table[16];
__asm__(
    ".text\n"
    "table: .byte 0xb8, 3, 0, 0, 0, 0x0f, 0x05, 0x48, 0x3d, 0, 0xf0, 0xff, 0xff, 0x77, 1, 0xc3");

int main(void) {
  unsigned long constant;
  unsigned char equal;
  read_word();
  record.tag = is("a") ? 0x50f : 0;
  __asm__ volatile("cmpl $0x50f, %c2(%%rax); sete %0"
                   : "=q"(equal)
                   : "a"(&record), "i"(SYS_dup3)
                   : "memory", "cc");
  __asm__ volatile("movabs $0x90050f00000003b8, %0" : "=r"(constant));
  SHOW(equal);
  SHOW(constant);
  for (int i = 0; i < 16; i++) SHOW(((const volatile unsigned char *)table)[i]);
  return 0;
}
