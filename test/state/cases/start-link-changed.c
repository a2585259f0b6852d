// Start-up sees a symbolic link as the run before left it, also one that leads nowhere.
//
// inputs: one two remove keep
// expect: in-place
// history: yes
// rounds: 6
#include "case.h"

int main(void) {
  char owner[8] = "none";
  readlink("lock", owner, sizeof owner - 1);
  read_word();
  puts(owner);
  if (!is("keep")) unlink("lock");
  if (is("one") || is("two")) symlink(word, "lock");
  return 0;
}
