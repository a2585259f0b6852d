/* Our own memory counts against RLIMIT_AS and RLIMIT_DATA. Where a run would notice that, it gets
 * our memory, and is the runner's last. */
#ifndef LIBCLOSUREX_MEMORY_ROOM_H
#define LIBCLOSUREX_MEMORY_ROOM_H

#include "libclosurex/core/state.h"

/* Whether the result says that there was no room for the call. */
bool cx_found_no_room(const struct cx_call *call, long result);
/* In a hook: makes a call with the effect CX_MAPS, or one that sets a limit. */
long cx_make_call_with_room(const struct cx_call *call);
/* In the keeper, which cannot give our memory back: whether the call would fail only for that. */
bool cx_is_crowded_out(const struct cx_call *call);
/* The same in a child with memory of its own, which has no use for ours. */
long cx_make_childs_call_with_room(const struct cx_call *call);
struct cx_outcome cx_too_little_room(void);

#endif
