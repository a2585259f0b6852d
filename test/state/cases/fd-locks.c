// Record locks, flock and open-file locks end with their run, also on a file opened before main.
//
// inputs: record-old record-new flock open-file none
// expect: in-place
// routes: yes
#include "case.h"
#include <sys/file.h>

static int old;

BEFORE_MAIN { old = open("locked", O_RDWR | O_CREAT, 0600); }

int main(void) {
  struct flock probe = {F_WRLCK}, whole = {F_WRLCK};
  read_word();
  int new = open("locked", O_RDWR);
  MUST(fcntl(new, F_OFD_GETLK, &probe) == 0);
  SHOW(probe.l_type);
  SHOW(flock(new, LOCK_SH | LOCK_NB));
  flock(new, LOCK_UN);
  if (is("record-new")) MUST(CALL(fcntl, new, F_SETLK, &whole) == 0);
  if (is("flock")) MUST(CALL(flock, new, LOCK_EX | LOCK_NB) == 0);
  if (is("open-file")) MUST(CALL(fcntl, new, F_OFD_SETLK, &whole) == 0);
  // Closing any descriptor of a file drops the process's record locks on it.
  if (is("record-old")) MUST(close(new) == 0 && CALL(fcntl, old, F_SETLK, &whole) == 0);
  return 0;
}
