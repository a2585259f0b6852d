/* CPU time and resource usage, which must count from the start of each run. */
#ifndef LIBCLOSUREX_CPUTIME_H
#define LIBCLOSUREX_CPUTIME_H

#include "libclosurex/watch.h"

#pragma GCC visibility push(hidden)

/* In the runner, between runs: `thread` is its main thread's usage now. */
bool cx_cputime_restart(const struct rusage *thread);

/* Stands in for libc's clock(), which would otherwise wait for the keeper. */
clock_t cx_cputime_clock(void);

/* In the keeper. */
bool cx_cputime_concerns(const struct cx_call *call);
enum cx_verdict cx_cputime_answer(const struct cx_call *call, pid_t caller, long *result);

#pragma GCC visibility pop
#endif
