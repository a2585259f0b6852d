// Under AddressSanitizer a block from before main may be freed on every run, and keeps its red
// zone.
//
// inputs: free grow overflow stale
// outcomes: 'exit 0' 'exit 0' 'signal SIGABRT' 'signal SIGABRT'
// expect: in-place in-place crash crash
// flags: -fsanitize=address
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *volatile block;

__attribute__((constructor)) static void set_up(void) { block = strdup("early"); }

int main(void) {
  int c = getchar();
  puts(block);
  block[0] = c;
  if (c == 'o') block[6] = c;
  if (c == 'g') block = realloc(block, 4000);
  free(block);
  if (c == 's') return block[0];
  return 0;
}
