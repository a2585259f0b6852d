// Blocks leaked through strdup, getline, asprintf and posix_memalign do not pile up.
//
// inputs: 'first line\x0asecond'
// expect: in-place
// rounds: 300
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char *line, *padded, *copy;
size_t capacity;
void *aligned;

int main(void) {
  long pages = 0;
  FILE *statm = fopen("/proc/self/statm", "r");
  fscanf(statm, "%*d %ld", &pages);
  fclose(statm);
  printf("under 64 MB resident: %d, capacity %zu\n", pages < 16000, capacity);
  getline(&line, &capacity, stdin);
  asprintf(&padded, "%300000s", line);
  copy = strdup(padded);
  posix_memalign(&aligned, 4096, 300000);
  memcpy(aligned, copy, 300000);
  printf("misaligned by %d: %s", (int)((uintptr_t)aligned % 4096), line);
  return 0;
}
