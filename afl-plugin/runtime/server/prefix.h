/* Incremental snapshots: when consecutive inputs share their first messages, runs start after them.
 * It is a cache, and invisible: an input without that prefix moves the snapshot back. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_PREFIX_H
#define AFL_PLUGIN_RUNTIME_SERVER_PREFIX_H

#include <stdbool.h>

void prefix_prepare(void);
/* Whether the snapshot is, or is to be, after a message. */
bool prefix_is_held(void);

/* A runner, before a run: whether this input calls for another snapshot. */
bool prefix_needs_move(void);
void prefix_run_begins(void);

/* A frozen child: whether a message did what no snapshot can follow. If so, aims earlier. */
bool prefix_fell_short(void);
/* Goes without a prefix for a while. False if there was none. */
bool prefix_give_up(void);

#endif
