/* Sealed runs, whose calls are served from memory.
 *
 * Most runs only read their input, allocate memory and print to the null device, and those system
 * calls can cost more than the program's own work. At the first call that cannot be served, and at
 * any signal, the seal breaks: all that was in memory is made real, and the run goes on. */
#ifndef LIBCLOSUREX_POLICY_SEALED_H
#define LIBCLOSUREX_POLICY_SEALED_H

#include "libclosurex/core/state.h"

#pragma GCC visibility push(hidden)

extern const struct cx_policy cx_sealed_policy;

/* Around a run that begins sealed. */
void cx_sealed_begin(const struct cx_input *input);
void cx_sealed_finish(void);
/* Between runs: takes away what only sealed runs may meet. */
void cx_sealed_disarm(void);

#pragma GCC visibility pop
#endif
