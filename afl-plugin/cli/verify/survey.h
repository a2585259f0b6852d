// The first look at every input: under the fork server, and in place after other inputs.
#ifndef CLOSUREX_CLI_VERIFY_SURVEY_H
#define CLOSUREX_CLI_VERIFY_SURVEY_H

#include "afl-plugin/cli/verify/session.h"

// Fills in the plan, the stats, and each input's `expected`, `unstable` and `differed`. Returns
// false, having compared nothing, if the target falls back from the start.
bool survey(struct session *session);

// Whether the stats show that the fork server, or forking, served in place of restoring.
bool fell_back(const struct session *session);

#endif
