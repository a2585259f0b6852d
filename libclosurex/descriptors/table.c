/* Fills the table from /proc/self/fd. */
#include "libclosurex/descriptors/table.h"

enum { NULL_DEVICE = 0x103, MOST_FDS = CX_MAX_FDS - CX_LOW_FDS };

struct survey {
  struct cx_fds *table;
  enum cx_age age;
  bool is_full;
};

/* A pipe or a socket is known by its inode. Eventfds and the like all share one. */
static enum cx_age age_of(const struct cx_fd *fd, enum cx_age otherwise) {
  bool has_own_inode = fd->type == S_IFIFO || fd->type == S_IFSOCK;
  CX_EACH_FD(known) {
    if (known->device == fd->device && known->inode == fd->inode &&
        (known->number == fd->number || (has_own_inode && known->age == CX_GIVEN)))
      return known->age;
  }
  return otherwise;
}

static void add(int number, void *context) {
  struct survey *survey = context;
  struct cx_fds *table = survey->table;
  struct stat info = {0};
  if (cx_fd_is_hidden(number) || cx_fd_is_held(number) ||
      (survey->is_full = table->count == MOST_FDS))
    return;
  cx_sys(fstat, number, &info);
  struct cx_fd *fd =
      &table->places[number < CX_LOW_FDS ? number : CX_LOW_FDS + table->high_count++];
  *fd = (struct cx_fd){.number = number,
                       .type = info.st_mode & S_IFMT,
                       .is_open = true,
                       .is_null_device = S_ISCHR(info.st_mode) && info.st_rdev == NULL_DEVICE,
                       .device = info.st_dev,
                       .inode = info.st_ino,
                       .saved = {.fd_flags = (int)cx_sys(fcntl, number, F_GETFD),
                                 .status_flags = (int)cx_sys(fcntl, number, F_GETFL),
                                 .offset = -1}};
  fd->age = age_of(fd, survey->age);
  if (number < CX_LOW_FDS) fd->now.used_since_wait = cx_fd_place(number)->now.used_since_wait;
  table->open[table->count++] = fd;
}

struct cx_outcome cx_fds_survey(enum cx_age age) {
  struct survey survey = {.table = cx_allocate(sizeof *survey.table, false), .age = age};
  if (!survey.table) return cx_need_memory(false);
  if (!cx_state()->fds) cx_state()->fds = survey.table;
  long result = cx_each_fd("/proc/self/fd", add, &survey);
  cx_state()->fds = survey.table;
  if (result < 0) return cx_must_fork("reading /proc/self/fd", result, "mount /proc");
  return survey.is_full
             ? cx_must_fork("the program has more than 256 descriptors open at the snapshot", 0,
                            "take the snapshot before it opens them")
             : CX_OK;
}

struct cx_fd *cx_fd_place(unsigned long number) {
  return (unsigned)number < CX_LOW_FDS ? &cx_state()->fds->places[(unsigned)number] : NULL;
}

struct cx_fd *cx_fd_find(unsigned long number) {
  if ((unsigned)number < CX_LOW_FDS)
    return cx_fd_place(number)->is_open ? cx_fd_place(number) : NULL;
  CX_EACH_FD(fd) if (fd->number == (int)number) return fd;
  return NULL;
}

struct cx_verdict cx_fd_serve(unsigned long number, const struct cx_call *call) {
  struct cx_fd *fd = cx_fd_place(number);
  return fd && fd->now.ops ? fd->now.ops->on_call(fd, call) : CX_REFUSED;
}
