/* Whether the daemon is idle: all its tasks are blocked, one of them for input, and no work that
 * the run has put off is soon due. */
#ifndef LIBCLOSUREX_DAEMON_IDLE_H
#define LIBCLOSUREX_DAEMON_IDLE_H

#include "libclosurex/daemon/addresses.h"

enum cx_activity {
  CX_WORKING,
  CX_STALLED, /* all are blocked, and yet it is not idle */
  CX_IDLE,
  CX_HIDDEN, /* we may not look at one of its tasks */
};

enum { CX_SOON = 100000 }; /* microseconds */

/* Whether a limit of this length stands for work, in a task or a timer that has this tick. */
static inline bool cx_is_work(int64_t length, int64_t tick) {
  return length >= 0 && length <= CX_SOON && (!tick || length < tick / 2);
}

/* Start-up is over at CX_IDLE, when a task waits on *binding. `is_late`: it has been long enough
 * that any wait for input may stand for that. */
enum cx_activity cx_idle_at_start(bool is_late, struct cx_binding **binding);
/* Takes the daemon's waits and timers as they are now for its habits, and not for work. */
void cx_idle_note_habits(void);

void cx_idle_begin_run(void);
/* The client has just done something. */
void cx_idle_begin_step(void);
enum cx_activity cx_idle_in_run(void);
/* At a trapped call that sets one. */
void cx_idle_note_timer(struct cx_task *task, const struct cx_call *call);

#endif
