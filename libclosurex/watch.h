/* Decides what a reported call means for the runner. */
#ifndef LIBCLOSUREX_WATCH_H
#define LIBCLOSUREX_WATCH_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* Notes a call of the runner's main thread that is about to be made. Hooks use this too. */
void cx_watch_note(const struct cx_call *call);

enum cx_verdict {
  CX_GO_ON,
  CX_ANSWERED,    /* the call is not made; it returns *result */
  CX_UNWATCHABLE, /* the call would not do under the watch what it does without */
};

/* In the keeper: a call by any thread or descendant of the runner. */
enum cx_verdict cx_watch(const struct cx_call *call, pid_t caller, long *result);

#pragma GCC visibility pop
#endif
