/* What each way of serving runs costs, and so which is used. There are three: restoring in place, a
 * new runner for each run, and forking from the origin with no watch. All give the same results. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_ACCOUNT_H
#define AFL_PLUGIN_RUNTIME_SERVER_ACCOUNT_H

#include "afl-plugin/runtime/fuzzer.h"

/* ---- The origin ---- */

void account_prepare(void);
void account_forked_run(int64_t micros);

/* ---- Its child, once frozen ---- */

/* `startup_micros` is the work that the snapshot holds. */
void account_snapshot(int64_t startup_micros);
/* When the snapshot is ready to serve. */
void account_snapshot_is_ready(void);

/* ---- A runner ---- */

/* Returns whether this run is to end its runner, because restoring has not paid of late. */
bool account_run_begins(void);
/* The two ends of the time that a restore takes. */
void account_run_ends(void);
void account_restore_ends(void);

/* ---- Its parent ---- */

/* A run has cost its runner. Returns the cause, or -1 if that was by choice. */
int account_lost_runner(int wait_status);

/* ---- Any of them ---- */

bool account_prefers_forking(void);
int64_t account_watched_micros(void);
/* What one forked run costs in all; 0 if that is not known. */
int64_t account_forked_run_micros(void);

#endif
