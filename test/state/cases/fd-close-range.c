// close_range and closefrom close the program's descriptors, and the campaign goes on.
//
// inputs: from-3 all part mark unshare closefrom none
// expect: close_range close_range close_range close_range close_range close_range in-place
// routes: yes
#include "case.h"

static int old;

BEFORE_MAIN { old = open("/dev/null", O_RDONLY); }

int main(void) {
  read_word();
  int new = dup(old), high = fcntl(old, F_DUPFD, 500);
  for (int fd = 0; fd <= new; fd++) SHOW(fcntl(fd, F_GETFD));
  SHOW(high);
  if (is("from-3")) NEEDS(CALL(close_range, 3, ~0U, 0) == 0);
  if (is("all")) NEEDS(CALL(close_range, 0, ~0U, 0) == 0);
  if (is("part")) NEEDS(CALL(close_range, new + 1, 5000, 0) == 0);
  if (is("mark")) NEEDS(CALL(close_range, 0, ~0U, CLOSE_RANGE_CLOEXEC) == 0);
  if (is("unshare")) NEEDS(CALL(close_range, 3, ~0U, CLOSE_RANGE_UNSHARE) == 0);
  if (is("closefrom")) closefrom(3);
  SHOW(fcntl(old, F_GETFD));
  SHOW(fcntl(new, F_GETFD));
  SHOW(fcntl(high, F_GETFD));
  return 0;
}
