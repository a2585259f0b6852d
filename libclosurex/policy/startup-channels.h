/* The calls that a traced start-up may make on channels, so that a snapshot can lie after messages
 * that went through a socket. Such a call must leave no mark outside the process, since the trace
 * may be abandoned, and only state that cx_channels_carry() can write down. */
#ifndef LIBCLOSUREX_POLICY_STARTUP_CHANNELS_H
#define LIBCLOSUREX_POLICY_STARTUP_CHANNELS_H

#include "libclosurex/core/state.h"

#pragma GCC visibility push(hidden)

/* Gives the channels that a trace may use their operations. False if it may use none at all. */
bool cx_startup_channels_begin(void);
/* Makes a call if it is such a use, or makes a new channel. */
struct cx_verdict cx_startup_channels_serve(const struct cx_call *call);

#pragma GCC visibility pop
#endif
