/* The seccomp filter that reports a run's calls to the keeper. */
#ifndef LIBCLOSUREX_INTERCEPT_FILTER_H
#define LIBCLOSUREX_INTERCEPT_FILTER_H

#include "libclosurex/base/os.h"

#pragma GCC visibility push(hidden)

/* Installs it for this process and all its descendants. Returns the listener or -errno. */
long cx_filter_install(void);

#pragma GCC visibility pop
#endif
