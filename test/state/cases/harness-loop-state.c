// Each iteration of __AFL_LOOP sees the state of the first, whatever earlier ones leaked.
//
// inputs: a bb ccc
// expect: in-place
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int total;

int main(void) {
  char text[16] = "";
  int iterations = 0, *seen = calloc(256, sizeof *seen);
  while (__AFL_LOOP(1000)) {
    total += read(0, text, sizeof text - 1);
    printf("%s %d %d %d ", text, iterations++, total, seen[text[0] & 255]++);
    printf("%d\n", open("/dev/null", O_RDONLY));
    fflush(stdout);
  }
  return 0;
}
