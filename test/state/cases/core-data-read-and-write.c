// First reads of a large initialised table, which map many pages with one fault, hide no write made
// elsewhere.
//
// inputs: a b c d e f g h
// expect: in-place
#include <stdio.h>

volatile char before[8][4096] = {{1}}, table[8][128 << 10] = {{1}}, after[8][4096];
static __thread volatile char local[8][4096];

int main(void) {
  int row = getchar() & 7;
  printf("%d", table[row][64 << 10]);
  printf(" %d %d %d\n", before[row][9]++, after[row][9]++, local[row][9]++);
  return 0;
}
