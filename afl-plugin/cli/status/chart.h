// A line chart over a campaign's time, as inline SVG.
#ifndef CLOSUREX_CLI_STATUS_CHART_H
#define CLOSUREX_CLI_STATUS_CHART_H

#include "afl-plugin/cli/status/history.h"

// `title` is markup. Steps with a negative value are left out.
void print_chart(const char *title, const double values[STEPS], double seconds);

#endif
