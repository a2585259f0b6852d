/* See early-input.h. */
#include "libclosurex/emulate/early-input.h"
#include "libclosurex/emulate/open-files.h"

bool cx_early_input_adopt(int number, const char *path) {
  struct cx_early_input *early = cx_state()->early_input;
  struct stat null_device = {0};
  int flags = (int)cx_sys(fcntl, number, F_GETFL);
  if (cx_early_input() || number >= CX_SEALED_FDS || flags & ~CX_PLAIN_FLAGS ||
      cx_length(path) >= sizeof early->path || cx_sys(stat, "/dev/null", &null_device) < 0 ||
      !(early || (early = CX_CREATE(early_input))))
    return false;
  early->number = number;
  early->status_flags = flags;
  cx_format(early->path, "%s", path);
  return true;
}

static bool put_in_place(const struct cx_early_input *early, long fd) {
  long result = fd < 0 ? fd : cx_sys(dup3, fd, early->number, early->fd_flags ? O_CLOEXEC : 0);
  cx_sys(close, fd);
  return result >= 0;
}

bool cx_early_input_let_go(void) {
  struct cx_early_input *early = cx_early_input();
  if (early) early->fd_flags = (int)cx_sys(fcntl, early->number, F_GETFD);
  return !early || put_in_place(early, cx_open("/dev/null", O_RDONLY));
}

bool cx_early_input_open(void) {
  const struct cx_early_input *early = cx_early_input();
  if (early) cx_fd_note_replaced(cx_fd_place(early->number));
  return !early || put_in_place(early, cx_open(early->path, early->status_flags));
}
