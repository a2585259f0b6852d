// Descriptors start at 3 on every run, however many earlier runs leaked.
//
// expect: in-place
// rounds: 300
#include <fcntl.h>
#include <stdio.h>

int main(void) {
  int first = open("/dev/null", O_RDONLY), last = first;
  for (int i = 0; i < 99; i++) last = open("/dev/null", O_WRONLY);
  printf("%d to %d\n", first, last);
  return 0;
}
