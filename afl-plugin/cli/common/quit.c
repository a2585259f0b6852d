// Leaving with the status of a failure.
#include "afl-plugin/cli/common/quit.h"

#include <stdio.h>
#include <stdlib.h>

static int failure_status = 2;

void set_failure_status(int status) { failure_status = status; }

void quit_failing(void) { exit(failure_status); }

void fail_out_of_memory(void) {
  fputs("closurex: out of memory\n", stderr);
  quit_failing();
}
