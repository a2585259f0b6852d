/* The memory that holds our data and our stacks. cx_allocate() hands it out. */
#ifndef LIBCLOSUREX_CORE_ARENA_H
#define LIBCLOSUREX_CORE_ARENA_H

#include "libclosurex/core/state.h"

/* Maps the state, with its stacks. Null if there is no room. */
struct cx_state *cx_arena_create(void);

#endif
