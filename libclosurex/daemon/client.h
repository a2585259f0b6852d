/* The steps of the client's life. client.c begins it. */
#ifndef LIBCLOSUREX_DAEMON_CLIENT_H
#define LIBCLOSUREX_DAEMON_CLIENT_H

#include "libclosurex/daemon/addresses.h"

enum { CX_CANNOT_START = 69 }; /* an exit status */

/* In microseconds. */
static inline int64_t cx_now(void) { return cx_clock(CLOCK_MONOTONIC); }

/* ---- pace.c ---- */

struct cx_pause {
  int64_t start, watched;
  unsigned count;
  bool is_in_run;
};

/* Gives the daemon a moment, and then deals with its events. */
void cx_let_it_work(struct cx_pause *pause);
/* False if the run is over instead. */
bool cx_await_idleness(void);
_Noreturn void cx_fail_to_look(void);

/* ---- start.c ---- */

/* Returns the socket on which the daemon waits, or ends the client with a message. */
struct cx_binding *cx_await_start(void);

/* ---- runs.c ---- */

/* Serves one run, or with a snapshot all of them. */
_Noreturn void cx_serve_runs(void);

#endif
