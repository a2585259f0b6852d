// Giving both sides the warm-up inputs that a campaign would choose.
#ifndef CLOSUREX_CLI_VERIFY_WARM_UP_H
#define CLOSUREX_CLI_VERIFY_WARM_UP_H

#include "afl-plugin/cli/verify/session.h"

// Needs session->stats. Sets session->target.warm_up, and CLOSUREX_WARM_UP for all later servers.
void settle_warm_up(struct session *session);

#endif
