// A run may use megabytes of stack, and endless recursion is reported as a crash.
//
// inputs: shallow deep endless
// outcomes: 'exit 0' 'exit 0' 'signal SIGSEGV'
// compare: outcome stdout
// in-place: yes
#include <stdio.h>

int frames;

__attribute__((noinline)) static int recurse(long left) {
  volatile char frame[1024];
  frame[left & 1023] = 1;
  frames++;
  return left ? recurse(left - 1) + frame[left & 1023] : 0;
}

int main(void) {
  int c = getchar();
  printf("%d\n", frames);
  printf("%d\n", recurse(c == 's' ? 10 : c == 'd' ? 4000 : 1L << 40));
  return 0;
}
