// getopt_long starts from its first state and finds argv in the original order.
//
// inputs: a b
// expect: in-place
// args: @@ -v --level=3 operand -o name
#include <getopt.h>
#include <stdio.h>

int main(int argc, char **argv) {
  static const struct option options[] = {{"level", required_argument, NULL, 'l'}, {0}};
  printf("optind %d, opterr %d, second word %s\n", optind, opterr, argv[2]);
  opterr = 0;
  for (int c; (c = getopt_long(argc, argv, "vo:", options, NULL)) != -1;)
    printf("%c %s at %d\n", c, optarg ?: "-", optind);
  printf("%d operands, last %s\n", argc - optind, argv[argc - 1]);
  return 0;
}
