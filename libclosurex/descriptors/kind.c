/* Descriptors as a kind of state: closes what a run opened, and brings back inherited descriptors
 * from hidden copies, with their flags and offsets. */
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/descriptors/channels/channels.h"
#include "libclosurex/descriptors/table.h"

static struct cx_outcome save(void) {
  CX_TRY(cx_fds_survey(CX_YOUNG));
  CX_TRY(cx_need("close_range", cx_sys(close_range, UINT32_MAX, UINT32_MAX, 0)));
  CX_EACH_FD(fd) {
    long copy = cx_hide_fd(cx_sys(dup, fd->number));
    fd->copy = (int)CX_MAX(copy, -1);
    /* Forked runs share the origin's offsets, and for a log that matters: it must go on growing.
     * Whoever gave the program a descriptor may be reading there. */
    if ((fd->type == S_IFREG || fd->type == S_IFDIR) &&
        (fd->age == CX_YOUNG || (fd->age == CX_OLD && !cx_fd_is_writable(fd) && fd->number)))
      fd->saved.offset = CX_MAX(cx_sys(lseek, fd->number, 0, SEEK_CUR), -1);
  }
  return CX_OK;
}

static size_t place_of(const struct cx_fd *fd) { return fd - cx_state()->fds->places; }

static bool is_in(const _Atomic uint64_t *set, const struct cx_fd *fd) {
  return set[place_of(fd) / 64] >> place_of(fd) % 64 & 1;
}

static void put_in(_Atomic uint64_t *set, const struct cx_fd *fd) {
  if (!fd) return;
  set[place_of(fd) / 64] |= 1UL << place_of(fd) % 64;
  cx_note(CX_NOTE_FDS);
}

void cx_fd_note_replaced(const struct cx_fd *fd) { put_in(cx_notes()->replaced_fds, fd); }

bool cx_fd_discards(int number) {
  const struct cx_fd *fd = cx_fd_find(number);
  return fd && fd->is_null_device && cx_fd_is_writable(fd) && !is_in(cx_notes()->replaced_fds, fd);
}

static void note_replacing(unsigned first, unsigned last, long number) {
  CX_EACH_FD(fd) {
    if ((unsigned)fd->number >= first && (unsigned)fd->number <= last) cx_fd_note_replaced(fd);
  }
  if (cx_overlap((struct cx_range){first, last + 1UL}, cx_state()->hidden_fds)) {
    cx_notes()->lost_hidden_fds = true;
    cx_retire(cx_must_replace((int)number));
  }
}

static void note_fcntl(const struct cx_fd *fd, int command) {
  switch (command) {
  case F_SETFD:
  case F_SETLK:
  case F_SETLKW: /* these belong to the process, and go when it closes any copy */
    cx_fd_note_replaced(fd);
    break;
  case F_SETOWN:
  case F_SETOWN_EX:
  case F_SETLEASE:
  case F_NOTIFY:
    cx_note(CX_NOTE_SIGNALS);
    if (fd) cx_retire(cx_must_replace(SYS_fcntl));
    break;
  default: put_in(cx_notes()->edited_fds, fd);
  }
}

/* Closing such a socket can block, which the end of a process does not. */
static bool may_linger(const struct cx_call *call) {
  struct linger wanted = {1, 1};
  if ((int)call->arg[1] != SOL_SOCKET) return false;
  cx_peek(&wanted, call->arg[3], sizeof wanted);
  return wanted.l_onoff && wanted.l_linger;
}

static void note(const struct cx_call *call) {
  const struct cx_fd *fd = cx_fd_find(call->arg[0]);
  unsigned first = call->arg[0], second = call->arg[1];
  switch (call->number) {
  case SYS_close: note_replacing(first, first, call->number); break;
  case SYS_close_range: note_replacing(first, second, call->number); break;
  case SYS_dup2:
  case SYS_dup3:
    note_replacing(second, second, call->number);
    put_in(cx_notes()->edited_fds, fd); /* changes through the copy go unreported */
    break;
  case SYS_setsockopt:
    if (may_linger(call)) cx_retire(cx_must_replace(SYS_setsockopt));
    break;
  case SYS_fcntl: note_fcntl(fd, (int)second); break;
  case SYS_ioctl:
    put_in(second == FIOCLEX || second == FIONCLEX ? cx_notes()->replaced_fds
                                                   : cx_notes()->edited_fds,
           fd);
    break;
  default: put_in(cx_notes()->edited_fds, fd);
  }
}

static bool frees_an_address(const struct cx_call *call) {
  const struct cx_fd *fd = cx_fd_find(call->arg[0]);
  return call->number == SYS_close && fd && fd->type == S_IFSOCK &&
         cx_channel_must_really_close(fd->number);
}

static struct cx_verdict on_call(const struct cx_call *call) {
  if (call->effects & CX_ON_FD && !cx_notes()->lost_hidden_fds &&
      cx_fd_is_hidden((long)call->arg[0]))
    return cx_answer(-EBADF);
  if ((call->number == SYS_setsockopt && !call->reported) || frees_an_address(call))
    return CX_REFUSED;
  if (call->effects & (CX_EDITS_FD | CX_EDITS_ANY_FD)) note(call);
  bool is_dropped = call->number == SYS_write && !call->reported && call->arg[2] < CX_GIB &&
                    cx_fd_discards((int)call->arg[0]);
  return is_dropped ? cx_answer((long)call->arg[2]) : CX_PASSED;
}

/* What lives in the open file itself, which every process that has it shares. */
static void restore_open_file(const struct cx_fd *fd) {
  cx_sys(fcntl, fd->number, F_SETFL, fd->saved.status_flags);
  if (fd->age != CX_YOUNG) return; /* a lock on an older one outlasts a forked run too */
  struct flock all = {.l_type = F_UNLCK};
  cx_sys(flock, fd->number, LOCK_UN);
  cx_sys(fcntl, fd->number, F_OFD_SETLK, &all);
}

static void rewind_files(void) {
  CX_EACH_FD(fd) if (fd->saved.offset >= 0) cx_sys(lseek, fd->number, fd->saved.offset, SEEK_SET);
}

static void close_between(uintptr_t start, uintptr_t end) {
  struct cx_range hidden = cx_state()->hidden_fds;
  struct cx_range parts[] = {{start, CX_MIN(end, hidden.start)}, {CX_MAX(start, hidden.end), end}};
  for (size_t i = 0; i < CX_COUNT(parts); i++)
    if (parts[i].start < parts[i].end) cx_sys(close_range, parts[i].start, parts[i].end - 1, 0);
}

static void close_new_ones(void) {
  uintptr_t start = 0;
  CX_EACH_FD(fd) {
    close_between(start, fd->number);
    start = fd->number + 1;
  }
  close_between(start, UINT32_MAX + 1UL);
}

static struct cx_outcome restore(void) {
  if (!cx_state()->run.is_sealed) close_new_ones();
  CX_EACH_FD(fd) {
    if (!cx_noted(CX_NOTE_FDS | CX_NOTE_CHILD)) break;
    if (is_in(cx_notes()->replaced_fds, fd) &&
        cx_sys(dup3, fd->copy, fd->number, fd->saved.fd_flags & FD_CLOEXEC ? O_CLOEXEC : 0) < 0)
      return cx_must_replace(CX_CAUSE_DESCRIPTORS);
    if (is_in(cx_notes()->edited_fds, fd) || (fd->age == CX_YOUNG && cx_noted(CX_NOTE_CHILD)))
      restore_open_file(fd);
  }
  rewind_files();
  return CX_OK;
}

/* Puts back what the dead runner's descriptors shared with ours. */
static void recover(void) {
  CX_EACH_FD(fd)
  if (fd->age == CX_YOUNG || is_in(cx_notes()->edited_fds, fd)) restore_open_file(fd);
  rewind_files();
}

static void compare(int number, void *count) {
  char path[64], theirs[256], ours[256];
  if (cx_fd_is_hidden(number)) return;
  ++*(size_t *)count;
  cx_format(path, "fdinfo/%d", number);
  cx_read_file(cx_runner_file(path).text, theirs, sizeof theirs);
  cx_format(path, "/proc/self/fdinfo/%d", number);
  cx_read_file(path, ours, sizeof ours);
  const struct cx_fd *old = cx_fd_find(number);
  const char *flags = cx_find(theirs, "flags:"), *own_flags = cx_find(ours, "flags:");
  size_t length = own_flags ? CX_MIN(cx_length(own_flags), 48UL) : 0; /* flags, mount and inode */
  if (cx_is_channel(number)) length = 0; /* put back as the next run begins */
  if (!old || !flags || !own_flags || cx_common(flags, own_flags, length) != length ||
      (length && cx_sys(fcntl, number, F_GETFL) != old->saved.status_flags) ||
      (old->saved.offset >= 0 && cx_sys(lseek, number, 0, SEEK_CUR) != old->saved.offset))
    cx_differs("descriptor %d", number);
}

static void check(void) {
  size_t count = 0;
  cx_each_fd(cx_runner_file("fd").text, compare, &count);
  if (count != cx_state()->fds->count) cx_differs("the number of descriptors");
}

const struct cx_kind cx_descriptors_kind = {CX_ON_FD | CX_REPLACES_FD | CX_EDITS_ANY_FD,
                                            .on_call = on_call,
                                            .save = save,
                                            .restore = restore,
                                            .recover = recover,
                                            .check = check};
