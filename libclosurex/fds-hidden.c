/* Our own descriptors. They sit just above 1024, or below a lower limit, so that the program's get
 * the numbers that they would get under the fork server. */
#include "libclosurex/fds.h"

enum { PREFERRED_START = 1024, ROOM = 48 };

static void note_at_origin(int fd, void *context) {
  struct cx_fds *fds = context;
  struct stat info = {0};
  cx_sys(fstat, fd, &info);
  if (fds->origin_count < CX_MAX_FDS)
    fds->at_origin[fds->origin_count++] = (struct cx_fd_identity){fd, info.st_dev, info.st_ino};
  fds->hidden.start = CX_MAX(fds->hidden.start, (uintptr_t)fd + 1);
}

bool cx_fds_note_origin(struct cx_obstacle *obstacle) {
  struct cx_fds *fds = CX_CREATE(fds);
  if (!fds) return cx_out_of_memory(obstacle);
  fds->unmanaged = -1;
  long result = cx_each_fd("/proc/self/fd", note_at_origin, fds);
  if (result < 0) return cx_blocked(obstacle, "reading /proc/self/fd", result, "mount /proc");
  struct rlimit limit = {PREFERRED_START, PREFERRED_START};
  cx_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
  if (limit.rlim_max >= PREFERRED_START + ROOM)
    fds->hidden.start = CX_MAX(fds->hidden.start, (uintptr_t)PREFERRED_START);
  else if (limit.rlim_max > ROOM)
    fds->hidden.start = CX_MAX(fds->hidden.start, limit.rlim_max - ROOM);
  fds->hidden.end = fds->hidden.start;
  return true;
}

void cx_leave_fd_to_caller(int fd) { cx_state()->fds->unmanaged = fd; }

bool cx_fds_is_young(int fd) {
  const struct cx_fds *fds = cx_state()->fds;
  struct stat info = {0};
  cx_sys(fstat, fd, &info);
  for (const struct cx_fd_identity *old = fds->at_origin; old < fds->at_origin + fds->origin_count;
       old++)
    if (old->number == fd) return old->device != info.st_dev || old->inode != info.st_ino;
  return true;
}

struct cx_range cx_fds_hidden_range(void) {
  return cx_state()->fds->hidden;
}

bool cx_fds_is_hidden(long fd) {
  return cx_within((struct cx_range){(unsigned)fd, (unsigned)fd + 1UL}, cx_fds_hidden_range());
}

/* A descriptor above the soft limit cannot be made, but works once it exists. */
static bool move(long fd, long place) {
  long result = cx_sys(dup3, fd, place, O_CLOEXEC);
  struct rlimit limit = {0};
  if (result == -EBADF && cx_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit) == 0) {
    cx_sys(prlimit64, 0, RLIMIT_NOFILE, (&(struct rlimit){limit.rlim_max, limit.rlim_max}));
    result = cx_sys(dup3, fd, place, O_CLOEXEC);
    cx_sys(prlimit64, 0, RLIMIT_NOFILE, &limit);
  }
  cx_sys(close, fd);
  return result >= 0;
}

long cx_hide_fd(long fd) {
  struct cx_range *hidden = &cx_state()->fds->hidden;
  if (fd < 0) return fd;
  if (cx_sys(fcntl, hidden->end, F_GETFD) >= 0) { /* the program has come this far itself */
    cx_sys(close, fd);
    return -EMFILE;
  }
  return move(fd, (long)hidden->end) ? (long)hidden->end++ : -EMFILE;
}

bool cx_replace_hidden_fd(int hidden, long fd) { return fd >= 0 && move(fd, hidden); }

void cx_close_hidden_fds(void) {
  if (!cx_state()->fds || !cx_size(cx_fds_hidden_range())) return;
  struct cx_range hidden = cx_fds_hidden_range();
  if (cx_sys(close_range, hidden.start, hidden.end - 1, 0) == 0) return;
  for (uintptr_t fd = hidden.start; fd < hidden.end; fd++) cx_sys(close, fd);
}
