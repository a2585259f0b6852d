/* Puts a policy in force, so that it sees every call and every signal. */
#ifndef LIBCLOSUREX_INTERCEPT_DISPATCH_H
#define LIBCLOSUREX_INTERCEPT_DISPATCH_H

#include "libclosurex/core/state.h"

#pragma GCC visibility push(hidden)

/* The loan must be prepared, and is begun by the caller. Returns 0 or -errno. */
long cx_dispatch_prepare(void);
void cx_dispatch_begin(const struct cx_policy *policy);

#pragma GCC visibility pop
#endif
