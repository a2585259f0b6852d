// A pseudo-terminal made before __AFL_LOOP has the modes that it was made with in every run.
//
// inputs: quiet keep
// expect: in-place
// forked-first: 1
#define _GNU_SOURCE
#include "case.h"
#include <termios.h>

int main(void) {
  int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  NEEDS(terminal >= 0);
  while (__AFL_LOOP(1000)) {
    struct termios modes;
    read_word();
    MUST(tcgetattr(terminal, &modes) == 0);
    SHOW(modes.c_lflag & ECHO);
    if (is("quiet")) modes.c_lflag &= ~ECHO;
    tcsetattr(terminal, TCSANOW, &modes);
  }
  return 0;
}
