// An ordinary program. It reads the file named by its argument or by $INPUT, or standard input.
// A capital first letter makes it tamper with that file afterwards.

#include "probe.h"

#include <sys/stat.h>

static void tamper(int how, const char *path) {
  char other[4096];
  snprintf(other, sizeof other, "%s.other", path);
  switch (how) {
  case 'A': dprintf(open(path, O_WRONLY | O_APPEND), "appended"); break;
  case 'C': chmod(path, 0); break;
  case 'D': unlink(path); break;
  case 'M': rename(path, other); break;
  case 'N':
    dprintf(open(other, O_WRONLY | O_CREAT | O_TRUNC, 0600), "another file");
    rename(other, path);
    break;
  case 'S':
    unlink(path);
    sink = symlink("/dev/null", path);
    break;
  case 'T': sink = truncate(path, 0); break;
  case 'W': dprintf(open(path, O_WRONLY), "rewritten, and longer than any input"); break;
  }
}

int main(int argc, char **argv) {
  const char *path = argc > 1 ? argv[1] : getenv("INPUT");
  int fd = path ? open(path, O_RDONLY) : STDIN_FILENO;
  static uint8_t data[1 << 16];
  ssize_t size = read(fd, data, sizeof data);
  struct stat status;
  if (size < 0 || fstat(fd, &status) != 0 || !(status.st_mode & S_IRUSR) ||
      (S_ISREG(status.st_mode) && status.st_size != size)) {
    note("stale", "file", 4);
    abort();
  }
  if (path) note("path", path, strlen(path));
  probe(data, size);
  tamper(data[0], path ? path : "/proc/self/fd/0");
  return 0;
}
