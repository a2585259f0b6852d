/* The process's attributes: working folder, umask, resource limits, name and the like. */
#ifndef LIBCLOSUREX_PROCESS_H
#define LIBCLOSUREX_PROCESS_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

bool cx_process_prepare(struct cx_obstacle *obstacle);
/* False if the call is none of these, or one that cannot be undone. */
bool cx_process_note(const struct cx_call *call);
bool cx_process_restore(void);
bool cx_process_has_cpu_limit(void);

#pragma GCC visibility pop
#endif
