/* What the daemon's tasks do of their own accord: start others, get signals, trap, and end. */
#ifndef LIBCLOSUREX_DAEMON_EVENTS_H
#define LIBCLOSUREX_DAEMON_EVENTS_H

#include "libclosurex/daemon/errands.h"

extern struct cx_course {
  bool is_running; /* new tasks are the daemon's, and their ends count */
  pid_t main;      /* its first process, or after that has detached the oldest; or 0 */
  pid_t holder;    /* the process that was asked for the snapshot, or 0 */
  pid_t runner;    /* in a run in place; or 0 */
  pid_t knocker;   /* stopped at CX_KNOCK_RESUME or CX_KNOCK_RUN_ENDS; or 0 */
  pid_t ended;     /* a process whose end has closed the run, and is not yet reaped; or 0 */
  pid_t dying;     /* a process whose sanitizer has found an error; or 0 */
  bool is_over;    /* the run, or outside one the snapshot */
  int status;      /* as wait() would give it */
} cx_course;

/* Deals with events until there is none, or one ends the run. With `wait`, with one at least. */
void cx_events_serve(bool wait);
/* How many processes the daemon has. */
size_t cx_process_count(void);
/* Kills and reaps them, but for one. None of them runs on to notice. */
void cx_kill_processes(pid_t spared);
void cx_reap(pid_t id);
/* Ends them all, and then the client, with this wait status. */
_Noreturn void cx_quit(int status);

#endif
