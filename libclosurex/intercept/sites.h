/* Sends libc's system calls through the gate. */
#ifndef LIBCLOSUREX_INTERCEPT_SITES_H
#define LIBCLOSUREX_INTERCEPT_SITES_H

#include "libclosurex/base/libraries.h"

#pragma GCC visibility push(hidden)

void cx_sites_hook(const struct cx_library *libc);

#pragma GCC visibility pop
#endif
