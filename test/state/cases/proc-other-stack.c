// A run may end on a stack of its own making, which goes away with the run.
//
// inputs: exit immediate return
// outcomes: 'exit 3' 'exit 4' 'exit 0'
// expect: in-place
#include "case.h"
#include <ucontext.h>

static void coroutine(void) {
  puts("switched");
  if (is("exit")) exit(3);
  if (is("immediate")) _exit(4);
}

int main(void) {
  ucontext_t home, away;
  read_word();
  getcontext(&away);
  away.uc_stack = (stack_t){.ss_sp = filled_pages(32, 0), .ss_size = 32 * PAGE};
  away.uc_link = &home;
  makecontext(&away, coroutine, 0);
  return swapcontext(&home, &away);
}
