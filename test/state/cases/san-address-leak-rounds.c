// Under AddressSanitizer leaked and quarantined blocks do not pile up.
//
// expect: in-place
// flags: -fsanitize=address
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
  printf("under 200 MB resident: %d\n", pages < 50000);
  for (int i = 0; i < 100; i++) last = memset(malloc(8000), 1, 8000);
  last = memset(malloc(500000), 1, 500000);
  free(last);
  return 0;
}
