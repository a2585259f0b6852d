// A line that start-up appends to a log is appended once for each run.
//
// expect: in-place
// history: yes
#include "case.h"

int main(void) {
  int log = open("log", O_WRONLY | O_APPEND | O_CREAT, 0600);
  write(log, "started\n", 8);
  read_word();
  SHOW(lseek(log, 0, SEEK_END));
  return 0;
}
