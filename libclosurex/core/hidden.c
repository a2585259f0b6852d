/* Our own descriptors. They sit just above 1024, or below a lower limit, so that the program's get
 * the numbers that they would get under the fork server. */
#include "libclosurex/core/state.h"

enum {
  PREFERRED_START = 1024,
  DAEMONS_START = 896,
  OWN_FDS = 12,
  PROC = 0,
  CALLERS = 1,
  HELD_FDS = 2
};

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

void cx_hold_on(long fd) {
  struct cx_held_fd *held = cx_allocate(HELD_FDS * sizeof *held, false);
  struct rlimit limit = {0};
  cx_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
  for (int i = HELD_FDS - 1; held && i >= 0; i--) {
    long place = (long)CX_MIN(limit.rlim_max, 2UL * PREFERRED_START) - 1 - i;
    if (i == PROC) fd = cx_open("/proc", O_PATH | O_DIRECTORY);
    bool is_free = cx_sys(fcntl, place, F_GETFD) < 0;
    if (fd >= 0 && !is_free) cx_sys(close, fd);
    held[i].number = fd >= 0 && is_free && move(fd, place) ? (int)place : -1;
    cx_sys(fstat, held[i].number, &held[i].file);
  }
  cx_state()->held_fds = held;
}

bool cx_fd_is_held(int fd) {
  const struct cx_held_fd *held = cx_state()->held_fds;
  struct stat now = {0};
  for (int i = 0; held && i < HELD_FDS; i++)
    if (held[i].number == fd && cx_sys(fstat, fd, &now) == 0 && cx_same_file(&now, &held[i].file))
      return true;
  return false;
}

void cx_use_held_proc(void) {
  const struct cx_held_fd *held = cx_state()->held_fds;
  if (held && cx_fd_is_held(held[PROC].number)) cx_proc_folder = held[PROC].number;
}

int cx_held_fd(void) { return cx_state()->held_fds ? cx_state()->held_fds[CALLERS].number : -1; }

void cx_place_hidden_fds(uintptr_t lowest, size_t inherited) {
  struct rlimit limit = {PREFERRED_START, PREFERRED_START};
  struct cx_held_fd *held = cx_state()->held_fds;
  size_t room = OWN_FDS + inherited; /* each of which gets a copy */
  cx_sys(prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
  /* Daemons often lower their limit to 1024. */
  uintptr_t preferred = cx_has_daemon() ? DAEMONS_START : PREFERRED_START;
  if (limit.rlim_max > room) lowest = CX_MAX(lowest, CX_MIN(limit.rlim_max - room, preferred));
  cx_state()->hidden_fds = (struct cx_range){lowest, lowest};
  for (int i = 0; held && i < HELD_FDS; i++) {
    long copy = cx_fd_is_held(held[i].number) ? cx_sys(dup, held[i].number) : -1;
    if (copy >= 0) cx_sys(close, held[i].number);
    held[i].number = (int)copy;
  }
  for (int i = 0; held && i < HELD_FDS; i++) {
    long hidden = cx_hide_fd(held[i].number);
    held[i].number = (int)CX_MAX(hidden, -1);
  }
  if (held) cx_proc_folder = held[PROC].number;
}

bool cx_fd_is_hidden(long fd) {
  return cx_within((struct cx_range){(unsigned)fd, (unsigned)fd + 1UL}, cx_state()->hidden_fds);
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
  cx_proc_folder = -1;
  if (cx_sys(close_range, hidden.start, hidden.end - 1, 0) == 0) return;
  for (uintptr_t fd = hidden.start; fd < hidden.end; fd++) cx_sys(close, fd);
}
