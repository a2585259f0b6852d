/* Catches the program in a signal frame, from which every run then starts. */
#ifndef LIBCLOSUREX_POLICY_FREEZE_H
#define LIBCLOSUREX_POLICY_FREEZE_H

#include "libclosurex/core/state.h"

#pragma GCC visibility push(hidden)

/* From the loan's handler: ends the loan, makes the frame the snapshot's, and calls state->frozen.
 */
_Noreturn void cx_freeze_at(ucontext_t *frame, const char *stop);

#pragma GCC visibility pop
#endif
