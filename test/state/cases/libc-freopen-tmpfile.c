// Streams redirected with freopen point at their first files again, and temporary files are closed.
//
// inputs: in out tmp
// expect: in-place
#include <stdio.h>

int main(void) {
  int c = getchar();
  FILE *scratch = tmpfile();
  printf("input %d, scratch descriptor %d\n", c, fileno(scratch));
  fputs("never flushed by the program", scratch);
  if (c == 'i') freopen("/dev/null", "r", stdin);
  if (c == 'o') freopen("/dev/null", "w", stdout);
  printf("next %d\n", getchar());
  return 0;
}
