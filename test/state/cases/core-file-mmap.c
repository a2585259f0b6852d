// An input file that is mapped, written to and never unmapped shows the current size and contents.
//
// inputs: hello x '' 'a longer input'
// expect: in-place
// args: @@
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

int main(int argc, char **argv) {
  static char maps[1 << 20];
  struct stat info;
  fread(maps, 1, sizeof maps - 1, fopen("/proc/self/maps", "r"));
  printf("already mapped %d\n", strstr(maps, strrchr(argv[1], '/')) != NULL);
  int fd = open(argv[1], O_RDONLY);
  fstat(fd, &info);
  char *data = mmap(NULL, info.st_size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
  if (data == MAP_FAILED) return puts("nothing to map") < 0;
  printf("%ld %s\n", (long)info.st_size, data);
  memset(data, '#', 100);
  return 0;
}
