// Each run gets random bytes of its own, also if the harness took some before its loop.
//
// expect: in-place
// expect if pid: in-place|pid-in-file
// variants: none pid
// settings: auto
#include "case.h"
#include <sys/random.h>

int main(void) {
  long now = 0, last = 0;
  getrandom(&now, sizeof now, 0);
  if (*getenv("VARIANT") == 'p') syscall(SYS_getpid);
  while (__AFL_LOOP(1000)) {
    int fd = open("last", O_RDWR | O_CREAT, 0600);
    getrandom(&now, sizeof now, 0);
    read(fd, &last, sizeof last);
    SHOW(now != last);
    MUST(pwrite(fd, &now, sizeof now, 0) == sizeof now);
  }
  return 0;
}
