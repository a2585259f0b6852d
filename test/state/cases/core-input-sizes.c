// Empty, small and large inputs follow each other without bytes of one showing up in the next.
//
// inputs: '' ab 0123456789*500
// expect: in-place
// args: @@
// rounds: 10
#include <stdio.h>
#include <string.h>

static char text[8192];

int main(int argc, char **argv) {
  FILE *input = fopen(argv[1], "rb");
  size_t size = fread(text, 1, sizeof text - 1, input);
  printf("read %zu, string of %zu, end %d\n", size, strlen(text), feof(input));
  fclose(input);
  return 0;
}
