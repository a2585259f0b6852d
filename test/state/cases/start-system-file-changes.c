// Start-up reads a file of the system's, which a run then changes.
//
// inputs: a b
// expect: in-place
// history: yes
// launcher: unshare -rm sh -c 'mount -t tmpfs none /usr/share && exec "$@"' sh
// compare: outcome stdout
// settings: auto late
#include "case.h"

int main(void) {
  char last[8] = "";
  int fd = open("/usr/share/last", O_RDONLY);
  read(fd, last, sizeof last - 1);
  close(fd);
  read_word();
  dprintf(1, "after %s\n", last);
  dprintf(open("/usr/share/last", O_WRONLY | O_CREAT, 0600), "%s", word);
}
