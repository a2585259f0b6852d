/* closurex_stats, in the format of afl-fuzz's fuzzer_stats. docs/status.md lists the keys. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_STATS_H
#define AFL_PLUGIN_RUNTIME_SERVER_STATS_H

#include "afl-plugin/runtime/server/settings.h"

/* Writes a first version, and opens it: the program may be about to give up the right to. */
long stats_open(const struct settings *settings);
/* In the origin. */
void stats_write(void);
/* Says only that runs are forked, and why. */
void stats_write_fallback(const struct settings *settings, const struct cx_outcome *obstacle);

#endif
