/* CPU time and resource usage, which must count from the start of each run. */
#ifndef LIBCLOSUREX_PROCESS_CPUTIME_H
#define LIBCLOSUREX_PROCESS_CPUTIME_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

/* Stands in for libc's clock(), which would otherwise wait for the keeper. */
clock_t cx_cputime_clock(void);

#pragma GCC visibility pop
#endif
