/* The calls of the daemon that stop for the client. */
#ifndef LIBCLOSUREX_DAEMON_TRAPS_H
#define LIBCLOSUREX_DAEMON_TRAPS_H

#include "libclosurex/daemon/tasks.h"

/* A report to the watch outranks a trap, so the watch must leave these alone. The last is -1. */
extern const short cx_trapped_only[];

/* What the daemon has tried. */
extern struct cx_tried {
  bool io_uring, own_filter;
  bool pid_namespace; /* which was left out, and so no task may start */
} cx_tried;

/* In the daemon's first process. Returns 0 or -errno. */
long cx_traps_install(void);
/* Serves a trapped call, and lets the task go on. */
void cx_traps_serve(struct cx_task *task);

#endif
