/* Where the snapshot is taken, when it moves, and when forking is the better choice. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_PLAN_H
#define AFL_PLUGIN_RUNTIME_SERVER_PLAN_H

#include "afl-plugin/runtime/fuzzer.h"

/* ---- The origin ---- */

void plan_prepare(void);
void plan_next_child(void);
void plan_child_has_ended(void);
void plan_stay_at_origin(const char *why);
/* A run has cost a runner that was its child. */
void plan_runner_is_lost(int cause);

/* ---- Its child ---- */

/* Ends the child or keeper, so that the origin serves the request anew. */
_Noreturn void plan_retreat(void);
/* The same, after a thread could not be stopped. */
_Noreturn void plan_retry_threads(void);
/* From now on every run is forked; or with CX_FAIL the campaign ends. */
void plan_give_up(struct cx_outcome obstacle);
/* Both at once. */
_Noreturn void plan_fall_back(struct cx_outcome obstacle);

/* ---- The keeper and its runners ---- */

/* Once a harness's snapshot is ready: has it taken again before a kept thread's deadline. */
void plan_heed_deadlines(void);
/* Whether this run must end its runner: under the futex protocol, the fuzzer would time a move. */
bool plan_ends_runner(void);
/* Before a run: whether the snapshot must move first. */
bool plan_needs_move(void);
/* After a runner was lost to a system call: whether an earlier snapshot might prevent that. */
bool plan_blames_late_snapshot(void);

#endif
