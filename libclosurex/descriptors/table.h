/* The one table of the program's descriptors. Those open at the snapshot are called "inherited".
 * Ours are "hidden", and not in it. */
#ifndef LIBCLOSUREX_DESCRIPTORS_TABLE_H
#define LIBCLOSUREX_DESCRIPTORS_TABLE_H

#include "libclosurex/core/state.h"

enum { CX_LOW_FDS = 64 }; /* numbers that have a place in the table even while they are closed */

/* When it was opened: before the program began, before the origin, or since. Under the fork server
 * every run has its own young ones, and shares the rest with other runs. */
enum cx_age { CX_GIVEN, CX_OLD, CX_YOUNG };

struct cx_fd;

/* A kind of descriptor, as a policy serves it. */
struct cx_file_ops {
  struct cx_verdict (*on_call)(struct cx_fd *fd, const struct cx_call *call);
  /* For one that was opened in memory only: opens it for real, and returns any number or -errno. */
  long (*make_real)(const struct cx_fd *fd);
};

struct cx_file {
  const struct cx_file_ops *ops; /* null if it is closed, or no policy knows it */
  int fd_flags, status_flags;
  off_t offset;             /* -1 if we leave that alone */
  uint64_t used_since_wait; /* of an epoll set in a traced start-up: a bit for each descriptor */
  bool is_new;              /* opened under the policy */
};

struct cx_fd {
  int number;
  int copy; /* hidden, to bring it back from; or -1 */
  enum cx_age age;
  mode_t type;
  bool is_open, is_null_device;
  dev_t device;
  ino_t inode;
  struct cx_file saved, now; /* as the last survey found it; as a policy shows it */
};

struct cx_fds {
  size_t count, high_count;
  struct cx_fd *open[CX_MAX_FDS]; /* in order */
  struct cx_fd places[CX_MAX_FDS];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): `fd` is declared here */
#define CX_EACH_FD(fd)                                                                             \
  for (struct cx_fd **each_ = cx_state()->fds->open, *fd = NULL; (fd = *each_); each_++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* ---- table.c ---- */

/* Brings the table up to date. What it did not hold gets this age. */
struct cx_outcome cx_fds_survey(enum cx_age age);
/* The descriptor that the last survey found with this number, or null. */
struct cx_fd *cx_fd_find(unsigned long number);
/* The place of a number below CX_LOW_FDS, or null. */
struct cx_fd *cx_fd_place(unsigned long number);
/* Lets the descriptor's operations serve a call. Without any, it is refused. */
struct cx_verdict cx_fd_serve(unsigned long number, const struct cx_call *call);

static inline bool cx_fd_is_writable(const struct cx_fd *fd) {
  return (fd->saved.status_flags & O_ACCMODE) != O_RDONLY;
}

/* ---- kind.c ---- */

/* The run has closed or replaced this inherited descriptor, or changed its own flags. */
void cx_fd_note_replaced(const struct cx_fd *fd);
/* Whether it is an inherited descriptor that still leads to the null device, for writing. */
bool cx_fd_discards(int number);

#endif
