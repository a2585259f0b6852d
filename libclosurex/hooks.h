/* Shortcuts past the watch: system calls that are served inside the runner. */
#ifndef LIBCLOSUREX_HOOKS_H
#define LIBCLOSUREX_HOOKS_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* sites.c */
void cx_hooks_install(void);

/* Serves a call if that can be done inside the runner. */
bool cx_hook_serve(const struct cx_call *call, long *result);
/* Called by the gate. Returns true if it has served the call, with the result in call->number. */
bool cx_hook(struct cx_call *call);

#pragma GCC visibility pop
#endif
