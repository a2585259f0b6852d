// A folder that start-up makes and the run removes is made again.
//
// expect: in-place
#include "case.h"

int main(void) {
  int made = mkdir("scratch", 0700);
  read_word();
  SHOW(made);
  SHOW(rmdir("scratch"));
  return 0;
}
