// AddressSanitizer catches heap, global and stack overflows and use after free on any run.
//
// inputs: ok n heap global stack freed
// outcomes: 'exit 0' 'exit 0' 'signal SIGABRT' 'signal SIGABRT' 'signal SIGABRT' 'signal SIGABRT'
// expect: in-place in-place crash crash crash crash
// flags: -fsanitize=address
#include <stdio.h>
#include <stdlib.h>

char global[16];

__attribute__((noinline)) static void poke(volatile char *bytes, int index) { bytes[index] = 1; }

int main(void) {
  char local[16], *block = malloc(16);
  int c = getchar();
  printf("%d\n", global[15]);
  poke(block, 15 + (c == 'h'));
  poke(global, 15 + (c == 'g'));
  poke(local, 15 + (c == 's'));
  if (c != 'n') free(block);
  if (c == 'f') poke(block, 0);
  return 0;
}
