// A run that closes descriptors one by one, far past 1024, finds none open but its own.
//
// expect: in-place
// routes: yes
// rounds: 3
#include "case.h"

int main(void) {
  int closed = 0;
  read_word();
  for (int fd = 3; fd < 1200; fd++) closed += CALL(close, fd) == 0;
  SHOW(closed);
  return 0;
}
