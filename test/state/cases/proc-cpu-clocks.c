// Every clock of CPU time starts with the run, by whichever name it is read.
//
// expect: in-place
// routes: yes
// rounds: 5
#include "case.h"

enum { RUN_MS = 8, FEW_RUNS_MS = 60 };

static long used(int who) {
  struct rusage usage;
  MUST(CALL(getrusage, who, &usage) == 0);
  timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
  return usage.ru_utime.tv_sec * 1000 + usage.ru_utime.tv_usec / 1000;
}

int main(void) {
  clockid_t by_pid, by_thread;
  read_word();
  MUST(clock_getcpuclockid(getpid(), &by_pid) == 0);
  MUST(pthread_getcpuclockid(pthread_self(), &by_thread) == 0);
  SHOW(milliseconds(CLOCK_PROCESS_CPUTIME_ID) < FEW_RUNS_MS);
  SHOW(milliseconds(CLOCK_THREAD_CPUTIME_ID) < FEW_RUNS_MS);
  SHOW(milliseconds(by_pid) < FEW_RUNS_MS);
  SHOW(milliseconds(by_thread) < FEW_RUNS_MS);
  SHOW(used(RUSAGE_SELF) < FEW_RUNS_MS);
  SHOW(used(RUSAGE_THREAD) < FEW_RUNS_MS);
  uncounted_burn(RUN_MS);
  SHOW(milliseconds(by_pid) >= RUN_MS - 1);
  return 0;
}
