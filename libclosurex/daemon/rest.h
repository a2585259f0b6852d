/* The daemon's main thread, as it waited for its first client. */
#ifndef LIBCLOSUREX_DAEMON_REST_H
#define LIBCLOSUREX_DAEMON_REST_H

#include "libclosurex/daemon/tasks.h"

/* It is held, with its wait wound back. */
void cx_rest_save(const struct cx_task *task);
/* Whether this task has yet to go back there. */
bool cx_rest_awaits(const struct cx_task *task);
/* Lets it go on from that wait, where it gets the signal if there is one. */
void cx_rest_resume(struct cx_task *task, int signal);

#endif
