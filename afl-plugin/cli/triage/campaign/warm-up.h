// The warm-up inputs that a campaign's runs started from, and that a crash may need.
#ifndef CLOSUREX_TRIAGE_WARM_UP_H
#define CLOSUREX_TRIAGE_WARM_UP_H

#include "afl-plugin/cli/triage/campaign/setup.h"

// A setup for each set that `instance` has saved, latest first. Each is `alone` with a warm-up.
struct warm_setups find_warm_setups(const char *instance, const struct setup *alone,
                                    const char *seed);

#endif
