// Initialised, zeroed and function-local statics start from their first value.
//
// inputs: a bb '' ccc
// expect: in-place
#include <stdio.h>

int initialised = 7;
static char zeroed[20000];

int main(void) {
  static int calls;
  printf("%d %d %d\n", initialised, zeroed[15000], calls++);
  for (int c; (c = getchar()) != EOF;) {
    initialised += c;
    zeroed[15000] = c;
  }
  return 0;
}
