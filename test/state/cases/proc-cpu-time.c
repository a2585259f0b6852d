// CPU time counts from the run's start, so a program's own budget never runs out because of earlier
// runs.
//
// expect: in-place
// rounds: 8
#include "case.h"
#include <sys/times.h>

int main(void) {
  getchar();
  struct rusage usage;
  struct tms ticks;
  getrusage(RUSAGE_SELF, &usage);
  times(&ticks);
  clock_t start = clock();
  printf("%d %d %d\n", start < CLOCKS_PER_SEC / 5,
         usage.ru_utime.tv_sec + usage.ru_stime.tv_sec == 0 &&
             usage.ru_utime.tv_usec + usage.ru_stime.tv_usec < 200000,
         ticks.tms_utime + ticks.tms_stime < sysconf(_SC_CLK_TCK) / 5);
  uncounted_burn(40);
  return 0;
}
