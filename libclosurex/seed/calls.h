/* The system calls that tell the time, wait or give random bytes, as a seeded program sees them. */
#ifndef LIBCLOSUREX_SEED_CALLS_H
#define LIBCLOSUREX_SEED_CALLS_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

void cx_seed_begin(uint64_t seed);
/* Serves any call, and returns what the kernel would. */
long cx_seeded_call(const struct cx_call *call);

#pragma GCC visibility pop
#endif
