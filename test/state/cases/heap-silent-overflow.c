// A run that tramples the allocator's records without crashing does not make a later run crash.
//
// inputs: trample use
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

char *volatile blocks[3];

int main(void) {
  int c = getchar();
  for (int i = 0; i < 3; i++) blocks[i] = malloc(16);
  free(blocks[1]);
  if (c == 't') memset(blocks[0], 0x41, 4096), _exit(0);
  free(blocks[0]);
  free(blocks[2]);
  printf("%s\n", strdup("heap is sound"));
  return 0;
}
