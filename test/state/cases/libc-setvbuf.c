// Each run finds stdout fully buffered, whatever buffering an earlier run chose.
//
// inputs: default none line own
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(void) {
  int c = getchar();
  if (c == 'n') setvbuf(stdout, NULL, _IONBF, 0);
  if (c == 'l') setvbuf(stdout, NULL, _IOLBF, 0);
  if (c == 'o') setvbuf(stdout, malloc(512), _IOFBF, 512);
  printf("line %c\npartial ", c);
  write(1, "direct\n", 7);
  return 0;
}
