// What a child that shares the run's memory writes there is undone too.
//
// inputs: vfork clone none
// expect: in-place
#include "case.h"
#include <sched.h>

static volatile char pages[64][PAGE];

static int scribble(void *page) { return pages[(long)page][9] = 5; }

int main(void) {
  int sum = 0;
  pid_t child;
  read_word();
  for (int i = 0; i < 64; i++) sum += pages[i][9];
  SHOW(sum);
  if (is("none")) return 0;
  if (is("clone"))
    child = clone(scribble, filled_pages(4, 0) + 4 * PAGE, CLONE_VM | SIGCHLD, (void *)20);
  else if ((child = vfork()) == 0)
    _exit(scribble((void *)40));
  SHOW(status_of(child));
  SHOW(pages[20][9] + pages[40][9]);
  return 0;
}
