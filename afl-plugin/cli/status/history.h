// A campaign's edges and speed over time, from its instances' plot_data.
#ifndef CLOSUREX_CLI_STATUS_HISTORY_H
#define CLOSUREX_CLI_STATUS_HISTORY_H

#include <jansson.h>

#include "afl-plugin/cli/common/alloc.h"

enum { STEPS = 120 };

// Time is cut into equal steps. A value is negative where nothing is known.
struct history {
  double seconds;      // in all; 0 if no instance has any figures
  double edges[STEPS]; // the most that one instance had by the end of the step
  double speed[STEPS]; // runs a second in the step, of all instances together
};

// `instances` describes `folders`.
void read_history(const struct strings *folders, const json_t *instances, struct history *history);

#endif
