/* CLOSUREX_CONNECT: what the library's client needs of the settings, the input and the plan. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_DAEMON_H
#define AFL_PLUGIN_RUNTIME_SERVER_DAEMON_H

#include "afl-plugin/runtime/server/settings.h"

/* Ends the process with a message if a setting is wrong. */
void daemon_prepare(const struct settings *settings);
/* False too in a program that the daemon has executed. */
bool daemon_is_wanted(void);
/* An address in the shared memory that is ours, or null. */
const void *daemon_map(void);
/* Turns the process into the client, and returns in the daemon's. Later calls do nothing.
 * `take_snapshot` is null in a forked run. */
void daemon_start(void (*take_snapshot)(void));
/* The same, if there is no fuzzer. */
void daemon_start_alone(void);
/* For good, because the daemon has done this by the time that it waits for a client. */
void daemon_refuse_snapshot(const char *why);
/* As one begins: tells `closurex verify` that start-up is over. */
void daemon_mark_run(void);
/* A runner, before a run: whether a new start-up would have stored another time. */
bool daemon_is_stale(void);

#endif
