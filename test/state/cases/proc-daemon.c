// daemon() ends the run with status 0, and the detached process is nothing to later runs.
//
// inputs: daemon none
// compare: outcome stdout
#include "case.h"

static int runs;

int main(void) {
  read_word();
  SHOW(runs++);
  SHOW(waitpid(-1, NULL, WNOHANG));
  if (!is("daemon")) return 0;
  MUST(daemon(0, 0) == 0);
  signal(SIGUSR1, SIG_IGN);
  runs = 100;
  return 7;
}
