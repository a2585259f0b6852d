// Deciding whether the inputs that differed in the survey really do.
#ifndef CLOSUREX_CLI_VERIFY_EXAMINE_H
#define CLOSUREX_CLI_VERIFY_EXAMINE_H

#include "afl-plugin/cli/verify/session.h"

// Moves inputs from UNEXAMINED to another verdict, and fills in session->differences.
void examine(struct session *session);

#endif
