/* A traced start-up, which is frozen as late as is safe. See cx_startup_trace(). */
#ifndef LIBCLOSUREX_POLICY_STARTUP_H
#define LIBCLOSUREX_POLICY_STARTUP_H

#include "libclosurex/core/state.h"

#pragma GCC visibility push(hidden)

extern const struct cx_policy cx_startup_policy;

bool cx_startup_begin(const struct stat *input, unsigned call_limit, bool with_channels);
/* Whether it has done anything with a pipe, a socket or the like. */
bool cx_startup_used_channels(void);
/* Before a run: writes what start-up wrote to standard output and standard error. */
void cx_startup_replay_output(void);

#pragma GCC visibility pop
#endif
