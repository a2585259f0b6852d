// Looking up a missing file, or a link, gives the kernel's answer; also if it leads to the input.
//
// inputs: missing gone/x to-file to-nothing to-itself to-input to-fd file/ to-input/x odd-flags
// expect: in-place
#include "case.h"

BEFORE_MAIN {
  close(open("file", O_CREAT | O_WRONLY, 0600));
  symlink("file", "to-file");
  symlink("nothing", "to-nothing");
  symlink("to-itself", "to-itself");
  symlink("/proc/self/fd/0", "to-input");
  symlink("/proc/self/fd/3", "to-fd");
}

static void look(int flags) {
  struct stat info = {0};
  SHOW(fstatat(AT_FDCWD, word, &info, flags) ? -errno : info.st_mode & S_IFMT);
  SHOW(info.st_size);
}

int main(void) {
  read_word();
  MUST(open("/dev/null", O_RDONLY) == 3);
  look(AT_SYMLINK_NOFOLLOW);
  look(is("odd-flags") ? 1 : 0);
  SHOW(access(word, is("odd-flags") ? 64 : R_OK) ? errno : 0);
  SHOW(open(word, O_RDONLY) < 0 ? errno : 0);
  if (is("file/")) SHOW(open(word, O_WRONLY | O_CREAT, 0600) < 0 ? errno : 0);
  if (is("to-input/x")) close(0), look(0);
  return 0;
}
