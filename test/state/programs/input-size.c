// Exits with the size of its input, a file or standard input, in thousands of bytes.
#include <fcntl.h>
#include <unistd.h>

int main(int argc, char **argv) {
  static char input[1 << 20];
  return read(argc > 1 ? open(argv[1], O_RDONLY) : 0, input, sizeof input) / 1000;
}
