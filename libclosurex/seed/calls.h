/* The system calls that tell the time, wait or give random bytes, as a seeded program sees them. */
#ifndef LIBCLOSUREX_SEED_CALLS_H
#define LIBCLOSUREX_SEED_CALLS_H

#include "libclosurex/os.h"

#ifndef SYS_epoll_pwait2 /* Linux 5.11 */
#define SYS_epoll_pwait2 441
#endif

#pragma GCC visibility push(hidden)

void cx_seed_begin(uint64_t seed);
/* Serves any call, and returns what the kernel would. */
long cx_seeded_call(const struct cx_call *call);
/* For a wait that the kernel times: the real deadline that lies as far ahead as `given` does on our
 * clock. Returns `real`, or `given` if that is null or not valid. */
const struct timespec *cx_seed_real_deadline(const struct timespec *given, struct timespec *real);
/* Moves the clock on to a deadline that has expired. */
void cx_seed_reach(const struct timespec *deadline);

#pragma GCC visibility pop
#endif
