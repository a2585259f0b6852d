// CPU time that a program polls never goes backwards, and its sources agree with one another.
//
// expect: in-place
#include "case.h"

static long used(void) {
  struct rusage usage;
  MUST(getrusage(RUSAGE_SELF, &usage) == 0);
  timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
  return usage.ru_utime.tv_sec * 1000000 + usage.ru_utime.tv_usec;
}

int main(void) {
  enum { ROUNDING = 2 };
  long backwards = 0, ahead = 0, last = 0;
  read_word();
  for (int i = 0; i < 500; i++) {
    long now = used();
    backwards += now < last;
    ahead += now > clock() + ROUNDING;
    last = now;
  }
  SHOW(backwards);
  SHOW(ahead);
  return 0;
}
