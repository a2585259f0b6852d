/* Calls that set a process's ids to what they are. Programs make them to drop privileges that they
 * may not have. */
#ifndef LIBCLOSUREX_EMULATE_IDENTITY_H
#define LIBCLOSUREX_EMULATE_IDENTITY_H

#include "libclosurex/core/calls.h"

/* In the caller's own thread: whether the call, if it succeeds, changes nothing. */
bool cx_keeps_identity(const struct cx_call *call);

#endif
