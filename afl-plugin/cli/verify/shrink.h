// Finding the few earlier inputs that make a run in place differ.
#ifndef CLOSUREX_CLI_VERIFY_SHRINK_H
#define CLOSUREX_CLI_VERIFY_SHRINK_H

#include "afl-plugin/cli/verify/session.h"

// Fills in `after` and `shortest` for difference->input, from what preceded it in the plan. Returns
// false if it does not differ again even after all of that.
bool find_cause(struct session *session, struct difference *difference);

#endif
