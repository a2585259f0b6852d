// Start-up that probes for open descriptors finds only the program's.
//
// expect: in-place
#include "case.h"

int main(void) {
  int count = 0;
  for (int fd = 0; fd < 1100; fd++) count += is_open(fd);
  read_word();
  SHOW(count);
  return 0;
}
