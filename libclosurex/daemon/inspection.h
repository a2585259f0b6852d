/* What the client does for an inspector: see snapshot.h. Without one, these do nothing. */
#ifndef LIBCLOSUREX_DAEMON_INSPECTION_H
#define LIBCLOSUREX_DAEMON_INSPECTION_H

#include "libclosurex/daemon/tasks.h"

/* The task has stopped for a signal that will kill it. */
void cx_inspect_crash(struct cx_task *task);
void cx_inspect_if_asked(void);
/* Serves a trapped open or openat. */
void cx_inspect_open(struct cx_task *task, const struct cx_call *call);

#endif
