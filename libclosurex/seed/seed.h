/* Repeatable runs: a clock and random bytes that depend only on a seed and on the calls made.
 *
 * libc's own functions are redirected, so precompiled libraries and libc's own callers are covered.
 * This part needs no snapshot and no cx_state. */
#ifndef LIBCLOSUREX_SEED_SEED_H
#define LIBCLOSUREX_SEED_SEED_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* Call before any constructor or thread. Returns 0, or -errno if code cannot be changed. */
long cx_seed_install(uint64_t seed);
bool cx_is_seeded(void);

#pragma GCC visibility pop
#endif
