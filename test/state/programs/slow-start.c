// Prints the time at which it started, after as many milliseconds of work as its argument says.
// Crashes on the input `a`.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv) {
  long started = nanoseconds(), duration = atol(argv[1]) * 1000000;
  while (nanoseconds() - started < duration) {
  }
  if (getchar() == 'a') abort();
  printf("%ld\n", started);
  return 0;
}
