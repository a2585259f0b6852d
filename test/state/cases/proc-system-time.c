// Time in the kernel counts as system time, and as this run's only.
//
// inputs: work none
// expect: in-place
// rounds: 2
// settings: auto
// needs: hooks
#include "case.h"

static long system_millis(void) {
  struct rusage usage;
  MUST(getrusage(RUSAGE_SELF, &usage) == 0);
  return usage.ru_stime.tv_sec * 1000 + usage.ru_stime.tv_usec / 1000;
}

UNCOUNTED static void uncounted_work(void) {
  static char block[1 << 18];
  int fd = open("/dev/urandom", O_RDONLY);
  while (system_millis() < 30 && clock() < CLOCKS_PER_SEC) read(fd, block, sizeof block);
}

int main(void) {
  read_word();
  if (is("work")) uncounted_work();
  SHOW(system_millis() >= 30);
  return 0;
}
