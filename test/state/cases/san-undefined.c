// UndefinedBehaviorSanitizer stops every faulty run and none that only an earlier run would make
// faulty.
//
// inputs: add overflow shift
// outcomes: 'exit 0' 'signal SIGABRT' 'signal SIGABRT'
// expect: in-place crash crash
// flags: -fsanitize=undefined
#include <limits.h>
#include <stdio.h>

volatile int total = INT_MAX - 1, bits = 40;

int main(void) {
  int c = getchar();
  total += c == 'o' ? 2 : 1;
  if (c == 's') total = 1 << bits;
  printf("%d\n", total);
  return 0;
}
