// Standard input may first be copied, reopened, measured, mapped or sent on, rather than read.
//
// inputs: a bbb ccccc
// expect: in-place
// variants: dup device proc stat stat-path seek ioctl map send vector
#include "case.h"
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/uio.h>

int main(void) {
  struct stat info = {0};
  int waiting = 0;
  word = getenv("VARIANT");
  if (is("dup")) read(fcntl(dup(0), F_DUPFD, 50), input, 9);
  if (is("device")) read(open("/dev/stdin", O_RDONLY), input, 9);
  if (is("proc")) read(open("/proc/self/fd/0", O_RDONLY), input, 9);
  if (is("stat")) fstat(0, &info);
  if (is("stat-path")) stat("/dev/stdin", &info);
  if (is("seek")) info.st_size = lseek(0, 0, SEEK_END);
  if (is("ioctl")) ioctl(0, FIONREAD, &waiting);
  if (is("map")) strcpy(input, mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, 0, 0));
  if (is("send"))
    waiting = splice(0, NULL, ({
                       int ends[2];
                       pipe(ends);
                       ends[1];
                     }),
                     NULL, 9, 0);
  if (is("vector")) readv(0, &(struct iovec){input, 9}, 1);
  MUST(input[0] || info.st_size || waiting > 0);
  printf("%s %ld %d %ld\n", input, (long)info.st_size, waiting, (long)read(0, (char[9]){0}, 9));
  return 0;
}
