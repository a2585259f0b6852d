// Output written before the input is read appears in every run, buffered or not.
//
// inputs: a b
// expect: in-place
#include <stdio.h>
#include <unistd.h>

int main(void) {
  write(1, "unbuffered banner\n", 18);
  printf("buffered banner\n");
  printf("%c\n", getchar());
  return 0;
}
