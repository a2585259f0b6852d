// Gets hold of its input before __AFL_INIT() or, with -DLOOP, before __AFL_LOOP, in the way that
// $EARLY names. Exits with the input's first byte.
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static int is(const char *way) { return strcmp(getenv("EARLY"), way) == 0; }

int main(int argc, char **argv) {
  const char *path = argc > 1 ? argv[1] : "/dev/stdin";
  char first = 0, *mapped = NULL;
  int fd = 0;
  if (is("open")) fd = open(path, O_RDONLY);
  if (is("map")) mapped = mmap(NULL, 1, PROT_READ, MAP_SHARED, 0, 0);
  if (is("read")) read(0, &first, 1);
  if (is("limit")) setrlimit(RLIMIT_FSIZE, &(struct rlimit){8192, 8192});
#ifdef LOOP
  while (__AFL_LOOP(1000))
#else
  __AFL_INIT();
#endif
  {
    if (mapped)
      first = *mapped;
    else if (!first)
      pread(fd, &first, 1, 0);
    _exit(first);
  }
}
