/* What a task is waiting for. The kernel shows that for any way of making the call. */
#ifndef LIBCLOSUREX_DAEMON_WAITS_H
#define LIBCLOSUREX_DAEMON_WAITS_H

#include "libclosurex/daemon/tasks.h"

struct cx_task_wait {
  enum {
    CX_BUSY, /* running, or waiting for the disk */
    CX_FOR_INPUT,
    CX_ASLEEP,
    CX_FOR_OTHERS, /* a lock, a child, room in a pipe */
    CX_GONE,       /* a first thread that has ended before the others */
    CX_UNSEEN,     /* we may not look */
  } kind;
  int64_t limit; /* in microseconds; or -1 */
  struct cx_call call;
};

/* A task that has stopped for us looks as if it were still in its call. */
struct cx_task_wait cx_task_wait_of(struct cx_task *task);
/* Whether that wait is for the socket with this inode, among others. */
bool cx_wait_includes(struct cx_task *task, const struct cx_task_wait *wait, ino_t inode);
/* Reads a timespec as a length in microseconds; with a clock, as the time until then. */
enum { CX_NO_CLOCK = -1 };
int64_t cx_read_length(struct cx_task *task, uintptr_t address, clockid_t clock);

#endif
