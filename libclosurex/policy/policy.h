/* What is done with a call that has been caught. */
#ifndef LIBCLOSUREX_POLICY_POLICY_H
#define LIBCLOSUREX_POLICY_POLICY_H

#include "libclosurex/core/state.h"

/* ---- router.c ---- */

/* Shows it to the policy in force, and then to the kinds of state. In a hook, CX_PASS means that
 * the program must make the call itself. */
struct cx_verdict cx_route(struct cx_call *call);
/* Whether the watch reports every call with these effects, whatever its descriptors. */
bool cx_is_always_watched(uint32_t effects);

/* ---- freeze.c ---- */

/* From the loan's handler: ends the loan, makes the frame the snapshot's, and calls state->frozen.
 */
_Noreturn void cx_freeze_at(ucontext_t *frame, const char *stop);

/* ---- startup.c ---- */

extern const struct cx_policy cx_startup_policy;

bool cx_startup_begin(const struct cx_trace *trace);
/* Last of all, so that the time which it takes is its own. */
void cx_startup_set_out(void);
/* Lets it run on to its first reading of a clock. False if there is no memory. */
bool cx_startup_guard_clocks(bool with_seconds);
/* At a fault: whether it was a call of time() that may be made; the frame then makes it. */
bool cx_startup_serve_fault(ucontext_t *frame);
/* Gives the clocks back, and says whether the frame was about to read one. */
bool cx_startup_free_clocks(const ucontext_t *frame);
/* Whether it may have read one unseen. Needs the pagemap. */
bool cx_startup_may_have_read_clock(void);
/* Whether it has done anything with a pipe, a socket or the like. */
bool cx_startup_used_channels(void);
/* Before a run: writes what start-up wrote to standard output and standard error. */
void cx_startup_replay_output(void);

/* ---- startup-threads.c ---- */

/* Passes the calls by which a new thread sets itself up, and answers a wait that is over. */
struct cx_verdict cx_startup_threads_serve(const struct cx_call *call);
/* At a call that would end the trace: starts a thread, lets others run, or parks or ends the one
 * that makes it. Returns whether the frame goes on; if not, it is the main thread's, to freeze. */
bool cx_startup_switch_threads(const struct cx_call *call, ucontext_t *frame, bool may_start);

/* ---- startup-channels.c ---- */

/* The calls that a traced start-up may make on channels, so that a snapshot can lie after messages
 * that went through a socket. Such a call must leave no mark outside the process, since the trace
 * may be abandoned, and only state that cx_channels_carry() can write down. */
/* Gives the channels that a trace may use their operations. False if it may use none at all. */
bool cx_startup_channels_begin(void);
/* Makes a call if it is such a use, or makes a new channel. */
struct cx_verdict cx_startup_channels_serve(const struct cx_call *call);

/* ---- sealed.c ---- */

/* Sealed runs, whose calls are served from memory.
 *
 * Most runs only read their input, allocate memory and print to the null device, and those system
 * calls can cost more than the program's own work. At the first call that cannot be served, and at
 * any signal, the seal breaks: all that was in memory is made real, and the run goes on. */
extern const struct cx_policy cx_sealed_policy;

/* Around a run that begins sealed. */
void cx_sealed_begin(const struct cx_input *input);
void cx_sealed_finish(void);
/* Between runs: takes away what only sealed runs may meet. */
void cx_sealed_disarm(void);

#endif
