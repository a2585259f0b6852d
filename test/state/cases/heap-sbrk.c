// The program break goes back to where it was, and memory gained with sbrk is zero again.
//
// inputs: keep return
// expect: in-place
#include <stdio.h>
#include <unistd.h>

enum { SIZE = 16 << 20 };
static char *start;

__attribute__((constructor)) static void set_up(void) { start = sbrk(0); }

int main(void) {
  int c = getchar();
  printf("break near its start: %d\n", (char *)sbrk(0) - start < SIZE);
  volatile char *area = sbrk(SIZE);
  printf("%d %d\n", area[8192], area[SIZE - 1]);
  area[8192] = area[SIZE - 1] = c;
  if (c == 'r') sbrk(-SIZE / 2);
  return 0;
}
