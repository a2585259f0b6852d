// A run may use megabytes of stack, and endless recursion is reported as a crash.
//
// inputs: shallow deep endless
// outcomes: 'exit 0' 'exit 0' 'signal SIGSEGV'
// expect: in-place in-place crash
#include "case.h"

int frames;

UNCOUNTED static int uncounted_recurse(long left) {
  volatile char frame[1024];
  frame[left & 1023] = 1;
  frames++;
  return left ? uncounted_recurse(left - 1) + frame[left & 1023] : 0;
}

int main(void) {
  int c = getchar();
  printf("%d\n", frames);
  printf("%d\n", uncounted_recurse(c == 's' ? 10 : c == 'd' ? 4000 : 1L << 40));
  return 0;
}
