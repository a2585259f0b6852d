// The input's size is taken, by another spelling of its path, before it is opened.
//
// inputs: a bbb cccccc
// expect: in-place
// args: @@
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

int main(int argc, char **argv) {
  struct stat info;
  if (stat(basename(strdup(argv[1])), &info)) return 1;
  printf("%ld %c\n", (long)info.st_size, getc(fopen(argv[1], "r")));
  return 0;
}
