// The input may first be reached by a link, from a folder's descriptor or after a change of folder.
//
// inputs: a bbb ccccc
// expect: in-place
// args: @@
// variants: link relative moved listed
#include "case.h"
#include <dirent.h>

BEFORE_MAIN { symlink(".cur_input", "link"), mkdir("inner", 0700); }

UNCOUNTED static int uncounted_open_listed(void) {
  DIR *folder = opendir(".");
  for (struct dirent *entry; (entry = readdir(folder));)
    if (strstr(entry->d_name, "cur_input")) return openat(dirfd(folder), entry->d_name, O_RDONLY);
  return -1;
}

int main(void) {
  int fd = -1;
  word = getenv("VARIANT");
  if (is("link")) fd = open("link", O_RDONLY);
  if (is("relative")) fd = openat(open("inner", O_PATH), "../link", O_RDONLY);
  if (is("moved") && chdir("inner") == 0) fd = open("..//./.cur_input", O_RDONLY);
  if (is("listed")) fd = uncounted_open_listed();
  MUST(read(fd, input, sizeof input - 1) > 0);
  puts(input);
  return 0;
}
