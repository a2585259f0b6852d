// A fast timer whose handler does not restart calls fails none that cannot block.
//
// inputs: clock usage times folder map descriptor limit syscall:usage syscall:map
// expect: in-place
// needs: hooks
// settings: main
// rounds: 1
#include "case.h"
#include <sys/times.h>

UNCOUNTED static void uncounted_tick(int number) {}

static long call(void) {
  struct rlimit limit;
  if (is("clock")) return CALL(clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &(struct timespec){0});
  if (is("usage")) return CALL(getrusage, RUSAGE_SELF, &(struct rusage){0});
  if (is("times")) return CALL(times, &(struct tms){0});
  if (is("folder")) return CALL(chdir, ".");
  if (is("map")) return CALL(mmap, NULL, (long)PAGE, READ_WRITE, PRIVATE, -1, 0L);
  if (is("descriptor")) return CALL(dup2, 1, 2);
  getrlimit(RLIMIT_CORE, &limit);
  return CALL(setrlimit, RLIMIT_CORE, &limit);
}

int main(void) {
  int failures = 0;
  read_word();
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = uncounted_tick}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL);
  for (int i = 0; i < 200; i++) failures += call() == -1;
  SHOW(failures);
  return 0;
}
