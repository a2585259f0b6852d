/* The descriptor table. "Inherited" descriptors were open at the snapshot; "hidden" ones are ours.
 */
#ifndef LIBCLOSUREX_FDS_H
#define LIBCLOSUREX_FDS_H

#include "libclosurex/state.h"

#pragma GCC visibility push(hidden)

struct cx_fd {
  int number;
  int copy; /* hidden, to bring it back from; or -1 */
  int fd_flags, status_flags;
  mode_t type;
  off_t offset; /* where each run finds it, or -1 if we leave that alone */
  bool young;   /* opened since the origin, so under the fork server every run has its own */
  bool null_device;
};

struct cx_fds {
  struct cx_range hidden;
  int unmanaged; /* the client rewinds this one; or -1 */
  size_t count, hole_count, origin_count;
  bool any_to_rewind;
  struct cx_fd inherited[CX_MAX_FDS];    /* in order */
  struct cx_range holes[CX_MAX_FDS + 2]; /* where a run's own descriptors can be */
  struct cx_fd_identity {
    int number;
    dev_t device;
    ino_t inode;
  } at_origin[CX_MAX_FDS];
};

/* ---- fds-hidden.c ---- */

/* Notes what the origin has open, and chooses where ours will go. */
bool cx_fds_note_origin(struct cx_obstacle *obstacle);
bool cx_fds_is_young(int fd);
struct cx_range cx_fds_hidden_range(void);
bool cx_fds_is_hidden(long fd);

/* ---- fds.c ---- */

bool cx_is_null_device(const struct stat *info);
/* Whether the ioctl only asks about a terminal, as isatty() does. */
bool cx_is_terminal_query(unsigned request);

bool cx_fds_prepare(struct cx_obstacle *obstacle);
/* The inherited descriptor with this number, or null. */
const struct cx_fd *cx_fds_find(unsigned long number);
/* Whether it was open before the program began. */
bool cx_fds_was_given(int number);
/* Whether it is an inherited descriptor that still leads to the null device. */
bool cx_fds_is_null(int fd);
/* Ranges that cover the inherited descriptors. Returns how many it wrote. */
size_t cx_fds_inherited_ranges(struct cx_range *ranges, size_t capacity);
/* Whether the call would fail with EBADF if ours were not there. */
bool cx_fds_uses_hidden(const struct cx_call *call);
void cx_fds_note(const struct cx_call *call);
bool cx_fds_restore(void);
/* In the keeper, after a runner has died: puts back what their descriptors shared. */
void cx_fds_restore_shared(void);

#pragma GCC visibility pop
#endif
