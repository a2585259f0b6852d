// Where a run's time goes, and what that gains over the fork server.
#ifndef CLOSUREX_CLI_STATUS_TIMING_H
#define CLOSUREX_CLI_STATUS_TIMING_H

#include <jansson.h>

#include "afl-plugin/cli/common/stats.h"

enum { PARTS_OF_A_RUN = 4 };
extern const struct part_of_a_run { const char *key, *words; } parts_of_a_run[PARTS_OF_A_RUN];

// The `time` object of docs/status.md, or null if the server has recorded none.
json_t *describe_time(const struct stats *stats);
// "faster", "even", "slower" or "unknown".
const char *judge_speed(const json_t *time);

#endif
