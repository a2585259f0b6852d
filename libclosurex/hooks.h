/* Shortcuts past the watch: system calls that are served inside the runner. */
#ifndef LIBCLOSUREX_HOOKS_H
#define LIBCLOSUREX_HOOKS_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

void cx_hooks_install(void);
/* Called by the gate. Returns true if it has served the call, with the result in call->number. */
bool cx_hook(struct cx_call *call);

#pragma GCC visibility pop
#endif
