// A run may close descriptors 3 to 1023 as daemons do, and finds only its own open among them.
//
// inputs: close keep
// expect: in-place
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

int log_fd;

__attribute__((constructor)) static void set_up(void) { log_fd = open("/dev/null", O_WRONLY); }

int main(void) {
  int closed = 0;
  printf("log writable %d\n", write(log_fd, "x", 1) == 1);
  if (getchar() == 'c')
    for (int fd = 3; fd < 1024; fd++) closed += close(fd) == 0;
  printf("closed %d\n", closed);
  return 0;
}
