/* What the kinds of state in this folder offer, besides their operations. */
#ifndef LIBCLOSUREX_PROCESS_PROCESS_H
#define LIBCLOSUREX_PROCESS_PROCESS_H

#include "libclosurex/snapshot.h"

/* ---- signals.c ---- */

bool cx_timer_is_armed(void);

/* ---- threads.c ---- */

/* Parks every other thread. If that fails the program cannot go on. */
bool cx_threads_gather(void);
/* Lets them go on, when no snapshot is taken after all. */
void cx_threads_let_go(void);
/* Once: whether they are all in waits, and so can be held, which is to stay parked in a run. */
bool cx_threads_prepare_holding(void);
bool cx_threads_are_parked(void);
/* Whether one of them waits on this futex. */
bool cx_threads_wait_on(uintptr_t address);
/* Ends their holding in the middle of a run. */
void cx_threads_catch_up(void);
/* What they have done that no snapshot can hold, or null. */
const char *cx_threads_problem(void);

/* ---- tasks.c ---- */

/* In the keeper: whether the runner is its only living child. */
bool cx_tasks_no_orphans(void);

#endif
