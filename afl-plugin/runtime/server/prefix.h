/* Incremental snapshots: when consecutive inputs share their first messages, runs start after them.
 * It is a cache, and invisible: an input without that prefix moves the snapshot back. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_PREFIX_H
#define AFL_PLUGIN_RUNTIME_SERVER_PREFIX_H

#include <stdbool.h>
#include <stddef.h>

void prefix_prepare(void);
/* Whether the snapshot is, or is to be, after a message. */
bool prefix_is_held(void);

/* A runner, before a run: whether this input calls for another snapshot. */
bool prefix_needs_move(void);
void prefix_run_begins(void);

/* A daemon that waits for its first client: whether it is to be traced through a prefix. */
bool prefix_set_out_with_daemon(void);
/* The same, or a run in memory, when it is idle after these bytes: whether the trace ends here. */
bool prefix_stops_at(size_t consumed);

/* A frozen child: whether a message did what no snapshot can follow. If so, aims earlier. */
bool prefix_fell_short(void);
/* Goes without a prefix for a while. False if there was none. */
bool prefix_give_up(void);

#endif
