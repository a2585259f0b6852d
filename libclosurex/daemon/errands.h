/* What the daemon's own process does for the client: take the snapshot, and end a run in place.
 * It speaks to the client by a "knock": a getsockname with a descriptor that cannot exist. */
#ifndef LIBCLOSUREX_DAEMON_ERRANDS_H
#define LIBCLOSUREX_DAEMON_ERRANDS_H

#include "libclosurex/daemon/tasks.h"

enum { CX_KNOCK_FD = -0x434c58 };

/* In its second argument. The third holds what is named here. */
enum cx_knock {
  CX_KNOCK_HELLO,
  CX_KNOCK_DYING,
  CX_KNOCK_FOR_FDS,  /* a struct cx_place, to send our descriptors to */
  CX_KNOCK_GO_BACK,  /* to its first wait; this does not return */
  CX_KNOCK_RESUME,   /* whether this is a run in place */
  CX_KNOCK_RUN_ENDS, /* its exit status */
};

static inline long cx_knock_client(enum cx_knock request, uintptr_t value) {
  return cx_sys(getsockname, CX_KNOCK_FD, request, value);
}

/* In the daemon's first process. It starts up without our descriptors, which it might see or close.
 */
void cx_errands_prepare(void);
/* The client has a task call these. */
_Noreturn void cx_errand_take_snapshot(long has_own_filter);
_Noreturn void cx_errand_end_run(long unused);
/* In the client. Returns 0 or -errno. */
long cx_errands_give_fds(struct cx_task *task, uintptr_t place);

#endif
