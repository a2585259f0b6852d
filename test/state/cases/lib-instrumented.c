// Globals and heap of an instrumented shared library start over, and its edges are counted.
//
// inputs: a bbb
// expect: in-place
// library: instrumented
#include <stdio.h>
#include <stdlib.h>

#ifdef LIBRARY
int exported = 3;
static int *cache;

int lookup(int c) {
  if (!cache) cache = calloc(256, sizeof *cache);
  return cache[c]++ + exported++;
}
#else
extern int exported;
int lookup(int c);

int main(void) {
  printf("%d\n", exported);
  for (int c; (c = getchar()) != EOF;) printf("%d\n", lookup(c));
  return 0;
}
#endif
