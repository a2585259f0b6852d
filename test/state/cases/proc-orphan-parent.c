// An orphan's parent is not the run's own, as one that waits to be adopted needs.
//
// routes: yes
// expect: in-place|child-alive
// compare: outcome stdout
// rounds: 2
// settings: auto
#include "case.h"

int main(void) {
  int ends[2], go[2];
  char is_same = 0;
  read_word();
  MUST(pipe(ends) == 0 && pipe(go) == 0);
  pid_t above = getppid(), child = fork();
  if (!child && fork()) _exit(0);
  if (!child) {
    read(go[0], &is_same, 1);
    is_same = KERNEL(getppid) == above;
    _exit(write(ends[1], &is_same, 1) < 0);
  }
  status_of(child);
  write(go[1], "", 1);
  read(ends[0], &is_same, 1);
  SHOW(is_same);
}
