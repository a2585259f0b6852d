// Scattered writes to a 64 MB zeroed array are all undone.
//
// inputs: a m z '\xff'
// expect: in-place
// rounds: 10
#include <stdio.h>

char table[256][256 << 10];

int main(void) {
  int c = getchar(), sum = table[255][sizeof table[0] - 1];
  for (int row = 0; row < 256; row++) sum += table[row][row * 1000];
  printf("%d\n", sum);
  table[c][c * 1000] = 1;
  table[255][sizeof table[0] - 1] = 1;
  return 0;
}
