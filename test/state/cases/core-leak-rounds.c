// Memory that every run leaks does not pile up.
//
// expect: in-place
// rounds: 300
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *volatile last;

int main(void) {
  long pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  fscanf(statm, "%*d %ld", &pages);
  fclose(statm);
  printf("under 100 MB resident: %d\n", pages < 25000);
  for (int i = 0; i < 250; i++) last = memset(malloc(4000), 1, 4000);
  return 0;
}
