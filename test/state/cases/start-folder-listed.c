// Start-up sees the files that earlier runs added to a folder that it lists.
//
// inputs: a b c keep
// expect: in-place
// history: yes
#include "case.h"
#include <dirent.h>

BEFORE_MAIN { mkdir("plugins", 0700); }

int main(void) {
  int entries = 0;
  DIR *folder = opendir("plugins");
  while (readdir(folder)) entries++;
  read_word();
  SHOW(entries);
  if (!is("keep") && unlinkat(dirfd(folder), word, 0)) openat(dirfd(folder), word, O_CREAT, 0600);
  return 0;
}
