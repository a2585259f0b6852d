// Large blocks made before the input is read are grown and freed by every run.
//
// inputs: a b
// expect: in-place
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *volatile freed, *volatile grown;

int main(void) {
  memset(freed = malloc(300000), 'f', 300000);
  memset(grown = malloc(300000), 'g', 300000);
  int c = getchar();
  printf("%c %c\n", freed[200000], grown[200000]);
  freed[200000] = grown[200000] = c;
  free(freed);
  grown = realloc(grown, 3000000);
  printf("%c %c\n", grown[0], grown[200000]);
  return 0;
}
