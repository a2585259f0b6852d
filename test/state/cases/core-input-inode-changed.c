// The input file's times, links, flags and blocks are a new file's, whatever an earlier run did.
//
// inputs: times link flag reserve none
// expect: in-place
// args: @@
#include "case.h"
#include <linux/fs.h>
#include <sys/ioctl.h>

int main(int argc, char **argv) {
  struct stat info;
  int fd = open(argv[1], O_RDWR), flags = 0;
  MUST(read(fd, input, sizeof input - 1) > 0 && fstat(fd, &info) == 0);
  ioctl(fd, FS_IOC_GETFLAGS, &flags);
  SHOW(info.st_mtime > 1000 && info.st_atime > 1000);
  SHOW(info.st_nlink);
  SHOW(info.st_blocks < 1000);
  SHOW(flags & FS_NODUMP_FL);
  if (is("times")) MUST(futimens(fd, (struct timespec[]){{1}, {1}}) == 0);
  if (is("link")) MUST((unlink("second"), link(argv[1], "second")) == 0);
  if (is("flag")) ioctl(fd, FS_IOC_SETFLAGS, &(int){flags | FS_NODUMP_FL});
  if (is("reserve")) fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, 1 << 20);
  return 0;
}
