// Its input is a path to the fuzzer's end of the status pipe. Prints how many bytes wait there.
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

int main(void) {
  char path[64] = "";
  int waiting = -1;
  read(0, path, sizeof path - 1);
  ioctl(open(path, O_RDONLY | O_NONBLOCK), FIONREAD, &waiting);
  printf("%d\n", waiting);
}
