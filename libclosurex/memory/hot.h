/* The hot set: the old pages that this runner has written, which are put back after every run. */
#ifndef LIBCLOSUREX_MEMORY_HOT_H
#define LIBCLOSUREX_MEMORY_HOT_H

#include "libclosurex/core/state.h"

struct cx_outcome cx_hot_prepare(void);
bool cx_hot_holds(uintptr_t address);
size_t cx_hot_count_in(struct cx_range range);
/* Gives this process its own copy of each hot page in `range`. */
void cx_hot_unshare(struct cx_range range);

/* These retire the runner and return false if the set has grown too large. */
bool cx_hot_add(uintptr_t address);
/* Adds every page of `range` that is not zero in the keeper. */
bool cx_hot_add_used(struct cx_range range);

struct cx_outcome cx_hot_restore(void);

#endif
