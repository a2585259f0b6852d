// A block allocated before main is intact after runs that changed, freed or reallocated it.
//
// inputs: mutate free grow shrink
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *block, *neighbour;

__attribute__((constructor)) static void set_up(void) {
  block = strcpy(malloc(200), "from the constructor");
  neighbour = strdup("neighbour");
}

int main(void) {
  int c = getchar();
  printf("%s, %s\n", block, neighbour);
  if (c == 'm') block[0] = neighbour[0] = 'M';
  if (c == 'f') free(block);
  if (c == 'g') block = strcat(realloc(block, 50000), " and grown");
  if (c == 's') block = strcpy(realloc(block, 8), "shrunk");
  neighbour = strcpy(malloc(200), "may reuse the block");
  return 0;
}
