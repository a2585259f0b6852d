// Descriptor 0 is a seekable file at offset 0, and what read() stores in a global is undone.
//
// inputs: abcdefgh xy ''
// expect: in-place
#include <stdio.h>
#include <unistd.h>

static char pages[3][4096];

int main(void) {
  char *text = pages[1];
  printf("offset %ld, old '%s'\n", (long)lseek(0, 0, SEEK_CUR), text);
  printf("size %ld\n", (long)lseek(0, 0, SEEK_END));
  lseek(0, 1, SEEK_SET);
  long count = read(0, text, 4);
  printf("%ld '%s'\n", count, text);
  return 0;
}
