// An extended attribute of the input file is gone in the next run, whatever else the run did first.
//
// inputs: path descriptor after-nice child none
// expect: in-place in-place setpriority in-place in-place
// rounds: 3
// args: @@
#include "case.h"
#include <sys/xattr.h>

int main(int argc, char **argv) {
  int fd = open(argv[1], O_RDONLY);
  MUST(read(fd, input, sizeof input - 1) > 0);
  SHOW(getxattr(argv[1], "user.case", NULL, 0));
  if (is("after-nice")) MUST(setpriority(PRIO_PROCESS, 0, 19) == 0);
  if (is("path") || is("after-nice")) NEEDS(setxattr(argv[1], "user.case", "1", 1, 0) == 0);
  if (is("descriptor")) NEEDS(fsetxattr(fd, "user.case", "1", 1, 0) == 0);
  if (!is("child")) return 0;
  pid_t child = fork();
  if (child == 0) _exit(setxattr(argv[1], "user.case", "1", 1, 0) != 0);
  SHOW(status_of(child));
  return 0;
}
