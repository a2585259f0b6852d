/* Holds one of each thing that the compiler passes rewrite. When the object made from this file
 * changes, the benchmark compiles its targets again; when the executable does, it relinks them. */
#include <stdlib.h>
#include <unistd.h>

int initialised = 1;
int zeroed;
void *volatile block;

int main(int argc, char **argv) {
  static int calls;
  block = malloc(argc);
  block = realloc(block, ++calls);
  block = calloc(argc, initialised);
  block = aligned_alloc(16, zeroed);
  free(block);
  if (argc == 2) _exit(argv[1][0]);
  if (argc == 3) quick_exit(3);
  if (argc == 4) exit(4);
  return 0;
}
