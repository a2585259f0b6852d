// A handler from before main that the kernel removes on delivery, with no call made, is back.
//
// inputs: once twice none
// outcomes: 'exit 0' 'signal SIGUSR1' 'exit 0'
// expect: in-place crash in-place
#include "case.h"

static void handle(int number) { write(1, "handled\n", 8); }

BEFORE_MAIN {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle, .sa_flags = SA_RESETHAND}, NULL);
}

int main(void) {
  read_word();
  if (!is("none")) raise(SIGUSR1);
  if (is("twice")) raise(SIGUSR1);
  return 0;
}
