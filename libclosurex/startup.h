/* Lets the origin's child run its start-up, and freezes it as late as is safe.
 *
 * Nothing that a traced start-up does can be seen from outside the process. So it can always be
 * abandoned, and begun again with an earlier limit. */
#ifndef LIBCLOSUREX_STARTUP_H
#define LIBCLOSUREX_STARTUP_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

/* Returns into the program, which goes on until a call that may touch `input`, that has an effect
 * outside the process or that is not known to be safe, and for `call_limit` calls at most. */
bool cx_startup_trace(const struct stat *input, unsigned call_limit, cx_frozen *frozen,
                      struct cx_obstacle *obstacle);
bool cx_startup_is_tracing(void);
/* From a traced program: freezes it here. */
void cx_startup_stop(const char *why);

/* ---- Once frozen ---- */

/* How many calls every run now skips. */
unsigned cx_startup_calls(void);
/* False if it has a socket or /proc/self/maps open, with the limit that stops before. */
bool cx_startup_may_end_here(unsigned *call_limit);
/* Whether it read a clock or random bytes, which all runs then share. Needs cx_can_carry(). */
bool cx_startup_ages(void);
/* Before a run: false if a file that start-up used has changed, with the limit that stops before.
 */
bool cx_startup_is_current(unsigned *call_limit);
/* Before a run: writes what start-up wrote to standard output and standard error. */
void cx_startup_replay_output(void);

#pragma GCC visibility pop
#endif
