// One closurex_stats file, checked and explained, as JSON.
#ifndef CLOSUREX_CLI_STATUS_FIGURES_H
#define CLOSUREX_CLI_STATUS_FIGURES_H

#include <jansson.h>

#include "afl-plugin/cli/common/stats.h"

// Fails with a message if the file is damaged or of a newer format.
json_t *describe_server(const struct stats *stats);

#endif
