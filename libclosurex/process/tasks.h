/* Threads and child processes. */
#ifndef LIBCLOSUREX_PROCESS_TASKS_H
#define LIBCLOSUREX_PROCESS_TASKS_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

/* In the keeper: whether the runner is its only living child. */
bool cx_tasks_no_orphans(void);
long cx_thread_count(void);

#pragma GCC visibility pop
#endif
