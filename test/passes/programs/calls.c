// Allocates, calls main again, and leaves by the route that its argument names.

#include <stdlib.h>
#include <unistd.h>

void *volatile block;

int main(int argc, char **argv) {
  if (argc == 0) return 5;
  block = malloc(11);
  block = realloc(block, 12);
  block = calloc(3, 4);
  block = aligned_alloc(64, 128);
  int status = main(0, argv);
  if (argv[1][0] == 'e') _exit(status);
  if (argv[1][0] == 'E') _Exit(status);
  if (argv[1][0] == 'q') quick_exit(status);
  return status;
}
