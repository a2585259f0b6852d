/* The conversation with the fuzzer, over pipes or, from AFL++ 5 on, a futex.
 *
 * Every request gets exactly one answer, although the process that serves it can be killed at any
 * instruction. How far the answer has got is in shared memory, and its parent finishes the job. */
#ifndef AFL_PLUGIN_RUNTIME_WIRE_H
#define AFL_PLUGIN_RUNTIME_WIRE_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

/* Before the handshake. */
bool wire_prepare(struct cx_obstacle *obstacle);
/* After it: AFL++ has read the first request. */
void wire_adopt_request(void);
bool wire_uses_futex(void);
bool wire_has_request(void);
bool wire_is_readable(int millis);
bool wire_fuzzer_is_gone(void);

/* ---- Whoever serves a request ---- */

/* Waits for one, unless one is still to be served. False if the fuzzer has closed the pipe. */
bool wire_await_request(void);
/* Whether the fuzzer says that it killed the last run. */
bool wire_follows_timeout(void);

/* ---- A runner ---- */

void wire_run_begins(void);
void wire_run_ends(int exit_status);
/* Reports the run. False if only the runner's own end can report it. */
bool wire_report(void);

/* ---- Its parent ---- */

/* Sends the pid, which starts the fuzzer's timer, unless it has one. */
void wire_announce(pid_t pid);
bool wire_has_announced(void);
/* Does that if a run is under way. */
void wire_announce_if_running(pid_t pid);
/* Sends whatever is missing of the answer. */
void wire_answer(pid_t pid, int wait_status);
/* After a runner's death: answers for its run. False if it was not in one. */
bool wire_settle(pid_t pid, int wait_status);
/* The run is to be served again from its start. */
void wire_take_back(void);

#pragma GCC visibility pop
#endif
