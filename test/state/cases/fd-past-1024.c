// A run that opens over a thousand descriptors leaves none to the next.
//
// inputs: many none
// expect: in-place
// launcher: prlimit --nofile=4096
#include "case.h"

int main(void) {
  int opened = 0;
  read_word();
  SHOW(dup(1));
  SHOW(is_open(1000) + is_open(1400));
  for (int i = 0; i < 1500 && is("many"); i++) opened += dup(1) >= 0;
  SHOW(opened);
  return 0;
}
