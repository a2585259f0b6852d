// A run may put descriptors on any number, the fork server's and those above 1024 included.
//
// inputs: 198 1000 1020 1030 2000
// expect: in-place in-place dup2|dup3 dup2|dup3 in-place
// routes: yes
// rounds: 2
// launcher: prlimit --nofile=4096
#include "case.h"

int main(void) {
  int usable = 0;
  read_word();
  SHOW(is_open(199) + is_open(1001) + is_open(2001));
  int null = open("/dev/null", O_WRONLY), first = atoi(word);
  for (int fd = first; fd < first + 16; fd += 2) {
    usable += CALL(dup2, null, fd) == fd && write(fd, "junk", 4) == 4;
    usable += CALL(dup3, null, fd + 1, O_CLOEXEC) == fd + 1 && write(fd + 1, "junk", 4) == 4;
  }
  SHOW(usable);
  return 0;
}
