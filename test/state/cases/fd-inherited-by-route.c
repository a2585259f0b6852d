// A descriptor from before main is back with its flag, whichever code closed, marked or replaced
// it.
//
// inputs: close replace fcntl ioctl none
// expect: in-place
// routes: yes
#include "case.h"
#include <sys/ioctl.h>

static int old;

BEFORE_MAIN { old = dup2(open("/dev/zero", O_RDONLY), 40); }

int main(void) {
  read_word();
  SHOW(fcntl(old, F_GETFD));
  SHOW(read(old, (char[1]){0}, 1));
  if (is("close")) MUST(CALL(close, old) == 0);
  if (is("replace")) MUST(CALL(dup2, open("/dev/null", O_RDONLY), old) == old);
  if (is("fcntl")) MUST(CALL(fcntl, old, F_SETFD, FD_CLOEXEC) == 0);
  if (is("ioctl")) MUST(CALL(ioctl, old, FIOCLEX) == 0);
  SHOW(dup(1));
  return 0;
}
