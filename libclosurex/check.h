/* The debug switch: holds a restored runner against the keeper. */
#ifndef LIBCLOSUREX_CHECK_H
#define LIBCLOSUREX_CHECK_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

/* In the keeper. On false, `difference` says what differs. */
bool cx_check_runner(struct cx_obstacle *difference);
/* In the runner, before it asks: puts what only it can see into shared memory. */
void cx_check_describe_self(void);

#pragma GCC visibility pop
#endif
