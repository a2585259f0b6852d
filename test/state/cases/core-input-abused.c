// A run may overwrite, extend, rename, delete or replace its input file; the next gets its own.
//
// inputs: write grow rename delete replace mode none
// expect: in-place
// args: @@
#include "case.h"

int main(int argc, char **argv) {
  struct stat info;
  int fd = open(argv[1], O_RDWR);
  MUST(read(fd, input, sizeof input - 1) > 0 && fstat(fd, &info) == 0);
  printf("%s, %ld bytes, writable %d\n", word, (long)info.st_size, !!(info.st_mode & S_IWUSR));
  if (is("write")) MUST(pwrite(fd, "XX", 2, 0) == 2);
  if (is("grow")) MUST(pwrite(fd, "XX", 2, 9000) == 2);
  if (is("rename")) MUST(rename(argv[1], "moved") == 0);
  if (is("delete")) MUST(unlink(argv[1]) == 0);
  if (is("replace")) MUST(creat("other", 0600) >= 0 && rename("other", argv[1]) == 0);
  if (is("mode")) MUST(fchmod(fd, 0400) == 0);
  return 0;
}
