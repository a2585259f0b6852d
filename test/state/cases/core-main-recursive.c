// An old-style main may call itself, and only the outermost return ends the run.
//
// inputs: '' a abcd
// outcomes: 'exit 0' 'exit 1' 'exit 4'
// expect: in-place
// flags: -std=gnu89
#include <stdio.h>

int calls;

main(argc, argv) int argc;
char **argv;
{
  int below = 0;
  printf("enter %d, call %d\n", argc, calls++);
  if (getchar() != EOF) below = 1 + main(argc + 1, argv);
  printf("leave %d\n", argc);
  return below;
}
