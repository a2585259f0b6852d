// What the children of earlier runs used is not charged to this run's children.
//
// inputs: child none
// expect: in-place
#include "case.h"
#include <sys/times.h>

int main(void) {
  struct rusage usage;
  struct tms ticks;
  read_word();
  MUST(getrusage(RUSAGE_CHILDREN, &usage) == 0 && times(&ticks) != -1);
  SHOW(usage.ru_minflt);
  SHOW(usage.ru_maxrss);
  SHOW(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
  SHOW(ticks.tms_cutime + ticks.tms_cstime);
  if (is("none")) return 0;
  pid_t child = fork();
  if (child == 0) uncounted_burn(8), _exit(0);
  SHOW(status_of(child));
  MUST(getrusage(RUSAGE_CHILDREN, &usage) == 0);
  SHOW(usage.ru_minflt > 0);
  return 0;
}
