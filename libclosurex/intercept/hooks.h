/* Shortcuts past the watch: system calls that are served inside the runner. */
#ifndef LIBCLOSUREX_INTERCEPT_HOOKS_H
#define LIBCLOSUREX_INTERCEPT_HOOKS_H

#include "libclosurex/base/libraries.h"

#pragma GCC visibility push(hidden)

void cx_hooks_install(void);

#pragma GCC visibility pop
#endif
