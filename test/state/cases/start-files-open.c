// A file half read and an output file created before the input is touched are fresh in every run.
//
// inputs: a bbb
// expect: in-place
// args: @@
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
  char first, next[4] = "", text[16] = "";
  int own = open("/proc/self/exe", O_RDONLY);
  read(own, &first, 1);
  int output = open("output", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  read(open(argv[1], O_RDONLY), text, sizeof text - 1);
  read(own, next, 3);
  write(output, text, strlen(text));
  printf("%d %d %s %ld\n", own, output, next, (long)lseek(output, 0, SEEK_END));
  return close(own);
}
