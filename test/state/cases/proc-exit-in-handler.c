// A run may end inside a signal handler, on a signal stack that is disarmed while it is in use.
//
// inputs: exit immediate none
// outcomes: 'exit 3' 'exit 4' 'exit 0'
// expect: in-place
#include "case.h"

enum { AUTODISARM = 1U << 31 };

static void leave(int number) { is("exit") ? exit(3) : _exit(4); }

BEFORE_MAIN {
  MUST(sigaltstack(&(stack_t){filled_pages(16, 0), AUTODISARM, 16 * PAGE}, NULL) == 0);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = leave, .sa_flags = SA_ONSTACK}, NULL);
}

int main(void) {
  stack_t stack;
  read_word();
  sigaltstack(NULL, &stack);
  SHOW(stack.ss_flags);
  SHOW(stack.ss_size);
  if (!is("none")) raise(SIGUSR1);
  return 0;
}
