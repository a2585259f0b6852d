/* What the kinds of state in this folder offer, besides their operations. */
#ifndef LIBCLOSUREX_PROCESS_PROCESS_H
#define LIBCLOSUREX_PROCESS_PROCESS_H

#include "libclosurex/snapshot.h"

/* ---- signals.c ---- */

bool cx_timer_is_armed(void);

/* ---- tasks.c ---- */

/* In the keeper: whether the runner is its only living child. */
bool cx_tasks_no_orphans(void);
long cx_thread_count(void);

/* ---- cputime.c ---- */

/* Stands in for libc's clock(), which would otherwise wait for the keeper. */
clock_t cx_cputime_clock(void);

#endif
