/* Signal handlers, the signal stack, interval timers and pending signals. */
#ifndef LIBCLOSUREX_SIGNALS_H
#define LIBCLOSUREX_SIGNALS_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

bool cx_signals_prepare(struct cx_obstacle *obstacle);
void cx_signals_forked(void);
/* At the snapshot. */
bool cx_signals_has_handler(int number);
/* False if the call is not about signals. */
bool cx_signals_note(const struct cx_call *call);
/* `last_mask` is the mask that the run ended with. The mask itself comes back with the frame. */
void cx_signals_restore(uint64_t last_mask);

bool cx_signals_timer_is_armed(void);
/* For the debug switch. */
bool cx_signals_are_restored(void);

#pragma GCC visibility pop
#endif
