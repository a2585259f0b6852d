/* Built by gcc, as a library that ClosureX never saw. It reads the world before main does. */
#include <stdio.h>
#include <sys/random.h>
#include <time.h>

static long loaded_at;

__attribute__((constructor)) static void load(void) { loaded_at = time(NULL); }

void print_from_library(void) {
  unsigned long bits = 0;
  if (getrandom(&bits, sizeof bits, 0) < 0) perror("getrandom");
  printf("random library %lx\nclock library %ld\n", bits, loaded_at);
}
