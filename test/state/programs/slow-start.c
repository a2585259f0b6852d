// Prints the time at which it started, or with an argument its pid, after a tenth of a second or
// more of work. Crashes on the input `a`.
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char **argv) {
  struct timespec now = {0};
  if (argc == 1) clock_gettime(CLOCK_MONOTONIC, &now);
  long mark = argc == 1 ? now.tv_sec * 1000000000 + now.tv_nsec : getpid();
  for (volatile double sum = 1; argc > 1 && sum < 4e7;) sum++;
  if (getchar() == 'a') abort();
  printf("%ld\n", mark);
  return 0;
}
