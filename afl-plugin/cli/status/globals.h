// The global variables on an executable's hot pages, from its symbol table.
#ifndef CLOSUREX_CLI_STATUS_GLOBALS_H
#define CLOSUREX_CLI_STATUS_GLOBALS_H

#include <jansson.h>

#include "afl-plugin/cli/common/stats.h"

// Sets `hot_globals` in `server`: an array of {name, size, hot_pages}, most hot pages first. Sets
// `hot_globals_note` to why names may be missing, or to null.
void add_hot_globals(json_t *server, const struct stats *stats);

#endif
