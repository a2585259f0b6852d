// Thread-local variables of the main thread start from the value they had before main.
//
// inputs: a bb
// expect: in-place
#include <stdio.h>

__thread int initialised = 5;
__thread int from_constructor;
__thread char zeroed[10000];

__attribute__((constructor)) static void set_up(void) { from_constructor = 9; }

int main(void) {
  printf("%d %d %d\n", initialised, from_constructor, zeroed[9000]);
  initialised = from_constructor = zeroed[9000] = getchar();
  return 0;
}
