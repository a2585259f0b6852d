// Makes the start-up calls that its first argument names, and prints what they gave. It then reads
// its input, from the file that a second argument names or else from standard input.
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static void show(long result) { printf("%ld %d\n", result, result < 0 ? errno : 0); }

static void ask_for_terminal(void) {
  for (int fd = 0; fd < 3; fd++) {
    show(isatty(fd) - 1);
    show(ioctl(fd, TIOCGWINSZ, &(struct winsize){0}));
  }
}

int main(int argc, char **argv) {
  char byte = 0;
  if (!strcmp(argv[1], "terminal")) ask_for_terminal();
  show(pread(argc > 2 ? open(argv[2], O_RDONLY) : 0, &byte, 1, 0));
  return byte;
}
