// A change made through the 32-bit system call gate, which numbers calls differently, is undone.
//
// inputs: mask none
// expect: syscall-999 in-place
// cpu: x86_64
#include "case.h"

enum { UMASK_32 = 60 };

static void unsupported(int number) { give_up("int $0x80", UNSUPPORTED); }

int main(void) {
  long number = UMASK_32;
  read_word();
  signal(SIGSEGV, unsupported);
  SHOW(process_status("Umask:"));
  if (is("mask"))
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(0123) : "r8", "r9", "r10", "r11");
  SHOW(process_status("Umask:"));
  return 0;
}
