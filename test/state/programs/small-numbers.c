// Start-up fills a table with small numbers, as a container's pids are. With an argument it stores
// its own pid there too. A run's status tells whether that is its own.
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ENTRIES = 4096 };

int main(int argc, char **argv) {
  volatile int *table = calloc(ENTRIES + 1, sizeof *table);
  for (int i = 0; i < ENTRIES; i++) table[i] = i % 4 == 2 ? i / 4 % 64 : i % 4 != 3;
  if (argc > 1) table[ENTRIES] = getpid();
  if (getchar() == 'a') abort();
  return argc > 1 && table[ENTRIES] != getpid();
}
