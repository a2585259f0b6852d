// A run may close all that /proc/self/fd lists, and a program that it starts finds nothing extra.
// The list has ClosureX's own descriptors too, so the loop's edge counts differ.
//
// inputs: close child
// expect: in-place
// compare: outcome stdout
#include "case.h"
#include <dirent.h>

int main(void) {
  int closed = 0;
  read_word();
  if (is("child")) return system("ls /proc/self/fd");
  DIR *list = opendir("/proc/self/fd");
  for (struct dirent *entry; (entry = readdir(list));) {
    int fd = atoi(entry->d_name);
    if (fd > 2 && fd != dirfd(list)) closed += close(fd) == 0;
  }
  SHOW(closed);
  return 0;
}
