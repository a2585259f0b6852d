// Reads its input, then maps and reads the whole of the file that its argument names.
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv) {
  int sum = getchar(), fd = open(argv[1], O_RDONLY);
  long size = lseek(fd, 0, SEEK_END);
  const char *table = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
  for (long at = 0; at < size; at += 4096) sum += table[at];
  return sum;
}
