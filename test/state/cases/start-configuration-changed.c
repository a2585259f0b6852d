// Start-up sees the configuration file as the run before left it: rewritten, replaced or removed.
//
// inputs: write-1 write-2 replace remove keep
// expect: in-place
// history: yes
// rounds: 6
#include "case.h"

static void save(const char *path) {
  int fd = open(path, O_WRONLY | O_CREAT, 0600);
  MUST(write(fd, word, 7) == 7);
}

int main(void) {
  char setting[8] = "none";
  int fd = open("configuration", O_RDONLY);
  read(fd, setting, 7);
  close(fd);
  read_word();
  puts(setting);
  if (is("write-1") || is("write-2")) save("configuration");
  if (is("replace")) save("new"), rename("new", "configuration");
  if (is("remove")) unlink("configuration");
  return 0;
}
