// What a run writes past the input's end in a shared mapping of it is not there in later runs.
//
// inputs: overflow-here abc
// expect: in-place
// args: @@
// rounds: 10
#include "case.h"

int main(int argc, char **argv) {
  struct stat info;
  int fd = open(argv[1], O_RDWR);
  MUST(fstat(fd, &info) == 0);
  char *text = mmap(NULL, info.st_size, READ_WRITE, MAP_SHARED, fd, 0);
  MUST(text != MAP_FAILED);
  SHOW(strlen(text));
  SHOW(text[PAGE - 1]);
  text[info.st_size] = text[PAGE - 1] = '\n';
  return 0;
}
