/* Signal handlers, the signal stack, interval timers and pending signals. */
#ifndef LIBCLOSUREX_PROCESS_SIGNALS_H
#define LIBCLOSUREX_PROCESS_SIGNALS_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

bool cx_timer_is_armed(void);

#pragma GCC visibility pop
#endif
