// A scratch file made before __AFL_LOOP holds nothing that an earlier run wrote.
//
// inputs: a bbb cccccc
// expect: in-place
// forked-first: 1
// variants: unnamed memory named
#define _GNU_SOURCE
#include "case.h"

int main(void) {
  word = getenv("VARIANT");
  int fd = is("unnamed")  ? fileno(tmpfile())
           : is("memory") ? memfd_create("scratch", 0)
                          : creat("scratch", 0600);
  while (__AFL_LOOP(1000)) {
    struct stat info;
    write(fd, input, read(0, input, sizeof input));
    fstat(fd, &info);
    SHOW(info.st_size);
  }
  return 0;
}
