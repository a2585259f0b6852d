/* CLOSUREX_MALLOC_LIMIT_MB and CLOSUREX_RSS_LIMIT_MB: an oversized run becomes a crash.
 *
 * Both also strike with no fuzzer, so that a replay names the same cause. With neither set, each
 * function here only tests a variable. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_LIMITS_H
#define AFL_PLUGIN_RUNTIME_SERVER_LIMITS_H

#include "afl-plugin/runtime/server/settings.h"

/* Before any constructor, and after the server is created. Ends the process if a value is wrong. */
void limits_prepare(const struct settings *settings);

/* At the end of a run: crashes if its resident memory was ever over the limit. */
void limits_check_peak(void);
/* For a parent, now and then: kills a child that is over the limit. */
void limits_watch(pid_t child);
bool limits_need_watching(void);

/* A runner calls this before its first run and after each restore. False if earlier runs have left
 * so much resident that the next could not be judged fairly; it must then exit. */
bool limits_start_afresh(void);

#endif
