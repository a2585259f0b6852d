/* What the kinds of state in this folder offer, besides their operations. */
#ifndef LIBCLOSUREX_PROCESS_PROCESS_H
#define LIBCLOSUREX_PROCESS_PROCESS_H

#include "libclosurex/snapshot.h"

/* ---- signals.c ---- */

bool cx_timer_is_armed(void);

/* ---- tasks.c ---- */

/* In the keeper: whether the runner is its only living child. */
bool cx_tasks_no_orphans(void);

#endif
