/* The memory that holds our data and our stacks. cx_allocate() hands it out. */
#ifndef LIBCLOSUREX_CORE_ARENA_H
#define LIBCLOSUREX_CORE_ARENA_H

#include "libclosurex/core/state.h"

/* Maps the state, with its stacks. Null if there is no room. */
struct cx_state *cx_arena_create(void);
/* Shared memory of which only the first page is mapped, so that the rest counts against no limit.
 */
void *cx_allocate_window(size_t size);
/* Maps more of it, in this process. */
bool cx_widen_window(struct cx_range *window, uintptr_t end);
/* How much cx_shed() would give back. */
size_t cx_arena_size(void);

#endif
