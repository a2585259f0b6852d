// Start-up takes a value from the source that the argument names, and then does slow work, so that
// skipping it would pay. A run prints the value; for a clock, the nanoseconds since it was read.
// A second argument says how much work. Crashes on the input `a`.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "../cases/assembly-call.h"

static const char *source;

static int is(const char *name) { return strcmp(source, name) == 0; }

static unsigned long take(void) {
  struct timespec now = {0};
  struct timeval day;
  unsigned long long value = 0;
  if (is("getrandom")) getrandom(&value, sizeof value, 0);
  if (is("urandom")) read(open("/dev/urandom", O_RDONLY), &value, sizeof value);
  if (is("time")) value = time(NULL);
  if (is("rdtsc")) value = cpu_ticks();
  if (is("clock-monotonic")) clock_gettime(CLOCK_MONOTONIC, &now);
  if (is("clock-call")) syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  if (is("clock-day") && gettimeofday(&day, NULL) == 0) TIMEVAL_TO_TIMESPEC(&day, &now);
  return value + now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(int argc, char **argv) {
  source = argv[1];
  unsigned long first = take();
  int work = argc > 2 ? atoi(argv[2]) : 1000000;
  for (volatile int i = 0; i < work; i++) continue;
  if (getchar() == 'a') abort();
  printf("%lu\n", strstr(source, "clock") ? take() - first : first);
  return 0;
}
