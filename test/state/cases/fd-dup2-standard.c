// Descriptors 0 and 1 are the fuzzer's files again after a run replaced or closed them.
//
// inputs: in out close none
// expect: in-place
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int main(void) {
  char c = '?';
  read(0, &c, 1);
  int null = open("/dev/null", O_RDWR);
  dprintf(1, "input %c, descriptor %d\n", c, null);
  if (c == 'i') dup2(null, 0);
  if (c == 'o') dup2(null, 1);
  if (c == 'c') close(0);
  dprintf(1, "read %d more\n", (int)read(0, &c, 1));
  return 0;
}
