// daemon() ends the run with status 0, and the detached process is nothing to later runs.
//
// inputs: daemon none
// expect: child-alive|in-place in-place
#include "case.h"

static int runs;

UNCOUNTED static int uncounted_run(void) {
  read_word();
  SHOW(runs++);
  SHOW(waitpid(-1, NULL, WNOHANG));
  if (!is("daemon")) return 0;
  if (daemon(0, 0)) return BROKEN;
  signal(SIGUSR1, SIG_IGN);
  runs = 100;
  return 7;
}

int main(void) { return uncounted_run(); }
