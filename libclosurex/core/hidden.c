/* Our own descriptors. They sit just above 1024, or below a lower limit, so that the program's get
 * the numbers that they would get under the fork server. */
#include "libclosurex/core/state.h"

enum { PREFERRED_START = 1024, ROOM = 48 };

void cx_place_hidden_fds(uintptr_t lowest) {
  struct rlimit limit = {PREFERRED_START, PREFERRED_START};
  cx_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
  if (limit.rlim_max >= PREFERRED_START + ROOM)
    lowest = CX_MAX(lowest, (uintptr_t)PREFERRED_START);
  else if (limit.rlim_max > ROOM)
    lowest = CX_MAX(lowest, limit.rlim_max - ROOM);
  cx_state()->hidden_fds = (struct cx_range){lowest, lowest};
}

bool cx_fd_is_hidden(long fd) {
  return cx_within((struct cx_range){(unsigned)fd, (unsigned)fd + 1UL}, cx_state()->hidden_fds);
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
  struct cx_range *hidden = &cx_state()->hidden_fds;
  if (fd < 0) return fd;
  if (cx_sys(fcntl, hidden->end, F_GETFD) >= 0) { /* the program has come this far itself */
    cx_sys(close, fd);
    return -EMFILE;
  }
  return move(fd, (long)hidden->end) ? (long)hidden->end++ : -EMFILE;
}

bool cx_replace_hidden_fd(int hidden, long fd) { return fd >= 0 && move(fd, hidden); }

void cx_close_hidden_fds(void) {
  if (!cx_size(cx_state()->hidden_fds)) return;
  struct cx_range hidden = cx_state()->hidden_fds;
  if (cx_sys(close_range, hidden.start, hidden.end - 1, 0) == 0) return;
  for (uintptr_t fd = hidden.start; fd < hidden.end; fd++) cx_sys(close, fd);
}
