/* Threads and child processes. */
#ifndef LIBCLOSUREX_TASKS_H
#define LIBCLOSUREX_TASKS_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* In the keeper: the runner is about to start a thread or a child. */
void cx_tasks_note_start(const struct cx_call *call);
/* In the keeper: whether the runner is its only living child. */
bool cx_tasks_no_orphans(void);
/* Whether every thread and descendant of this run has ended. If not, spoils the runner: they could
 * write to it, or share its pages and so hide writes. */
bool cx_tasks_have_ended(void);
long cx_thread_count(void);

#pragma GCC visibility pop
#endif
