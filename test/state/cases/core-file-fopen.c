// An input file named by --input=@@ is read afresh although earlier runs left it open and half
// read.
//
// inputs: 'one\x0atwo\x0a' 'three\x0afour\x0a' ''
// expect: in-place
// args: --input=@@
#include <stdio.h>
#include <string.h>

static FILE *input;

int main(int argc, char **argv) {
  char line[32] = "empty\n";
  if (!input) input = fopen(strchr(argv[1], '=') + 1, "r");
  if (!input) return 1;
  fgets(line, sizeof line, input);
  printf("descriptor %d, offset %ld: %s", fileno(input), ftell(input), line);
  return 0;
}
