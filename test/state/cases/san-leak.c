// LeakSanitizer blames the run that leaked and no other.
//
// inputs: leak free reachable
// outcomes: 'exit 23' 'exit 0' 'exit 0'
// expect: exit in-place in-place
// flags: -fsanitize=leak
#include <stdio.h>
#include <stdlib.h>

void *volatile blocks[20];

int main(void) {
  int c = getchar();
  dprintf(1, "empty %d\n", blocks[0] == NULL);
  for (int i = 0; i < 20; i++) {
    blocks[i] = malloc(64);
    if (c == 'f') free(blocks[i]);
    if (c != 'r') blocks[i] = NULL;
  }
  return 0;
}
