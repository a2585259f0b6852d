/* Restores the descriptor table: closes what a run opened, and brings back inherited descriptors
 * from hidden copies, with their flags and offsets. */
#include <sys/file.h>
#include <sys/ioctl.h>

#include "libclosurex/calls.h"
#include "libclosurex/fds.h"

#define NULL_DEVICE 0x103 /* major 1, minor 3 */
#define TCGETS_2 0x802c542aU

bool cx_is_null_device(const struct stat *info) {
  return S_ISCHR(info->st_mode) && info->st_rdev == NULL_DEVICE;
}

bool cx_is_terminal_query(unsigned request) {
  return request == TCGETS || request == TCGETS_2 || request == TIOCGWINSZ;
}

/* Whoever started the program shares the offset of such a descriptor, and may be reading there. */
bool cx_fds_was_given(int number) {
  const struct cx_state *state = cx_state();
  return (size_t)number / 64 >= CX_COUNT(state->given_fds) ||
         state->given_fds[number / 64] >> number % 64 & 1;
}

static void add_inherited(int number, void *context) {
  struct cx_fds *fds = context;
  struct stat info = {0};
  if (cx_fds_is_hidden(number) || fds->count++ >= CX_MAX_FDS) return;
  cx_sys(fstat, number, &info);
  struct cx_fd *fd = &fds->inherited[fds->count - 1];
  *fd = (struct cx_fd){.number = number,
                       .fd_flags = (int)cx_sys(fcntl, number, F_GETFD),
                       .status_flags = (int)cx_sys(fcntl, number, F_GETFL),
                       .type = info.st_mode & S_IFMT,
                       .offset = -1,
                       .young = cx_fds_is_young(number)};
  int access = fd->status_flags & O_ACCMODE;
  fd->null_device = cx_is_null_device(&info) && access != O_RDONLY;
  /* Forked runs share the origin's offsets, and for a log that matters: it must go on growing. */
  if ((fd->type == S_IFREG || fd->type == S_IFDIR) &&
      (fd->young || (access == O_RDONLY && number != fds->unmanaged && !cx_fds_was_given(number))))
    fd->offset = CX_MAX(cx_sys(lseek, number, 0, SEEK_CUR), -1);
  fds->any_to_rewind |= fd->offset >= 0;
}

static void add_hole(struct cx_fds *fds, uintptr_t start, uintptr_t end) {
  struct cx_range parts[] = {{start, CX_MIN(end, fds->hidden.start)},
                             {CX_MAX(start, fds->hidden.end), end}};
  for (size_t i = 0; i < CX_COUNT(parts); i++)
    if (parts[i].start < parts[i].end) fds->holes[fds->hole_count++] = parts[i];
}

bool cx_fds_prepare(struct cx_obstacle *obstacle) {
  struct cx_fds *fds = cx_state()->fds;
  long result = cx_each_fd("/proc/self/fd", add_inherited, fds);
  if (result < 0) return cx_blocked(obstacle, "reading /proc/self/fd", result, "mount /proc");
  if (fds->count > CX_MAX_FDS)
    return cx_blocked(obstacle, "the program has more than 256 descriptors open at the snapshot", 0,
                      "take the snapshot before it opens them");
  result = cx_sys(close_range, UINT32_MAX, UINT32_MAX, 0);
  if (result < 0) return cx_blocked(obstacle, "close_range", result, CX_CURE_FOR_A_CALL);
  for (struct cx_fd *fd = fds->inherited; fd < fds->inherited + fds->count; fd++)
    fd->copy = (int)CX_MAX(cx_hide_fd(cx_sys(dup, fd->number)), -1);
  uintptr_t start = 0;
  for (const struct cx_fd *fd = fds->inherited; fd < fds->inherited + fds->count; fd++) {
    add_hole(fds, start, fd->number);
    start = fd->number + 1;
  }
  add_hole(fds, start, UINT32_MAX + 1UL);
  return true;
}

const struct cx_fd *cx_fds_find(unsigned long number) {
  const struct cx_fds *fds = cx_state()->fds;
  for (const struct cx_fd *fd = fds->inherited; fd < fds->inherited + fds->count; fd++)
    if (fd->number >= (int)number) return fd->number == (int)number ? fd : NULL;
  return NULL;
}

static uint64_t *word_for(const struct cx_fd *fd, uint64_t *set, uint64_t *bit) {
  size_t index = fd - cx_state()->fds->inherited;
  *bit = 1UL << index % 64;
  return &set[index / 64];
}

static bool is_in(uint64_t *set, const struct cx_fd *fd) {
  uint64_t bit = 0;
  return *word_for(fd, set, &bit) & bit;
}

static void put_in(uint64_t *set, const struct cx_fd *fd) {
  uint64_t bit = 0, *word = fd ? word_for(fd, set, &bit) : NULL;
  if (!word) return;
  *word |= bit;
  cx_note(CX_NOTE_FDS);
}

bool cx_fds_is_null(int number) {
  const struct cx_fd *fd = cx_fds_find(number);
  return fd && fd->null_device && !is_in(cx_notes()->replaced_fds, fd);
}

size_t cx_fds_inherited_ranges(struct cx_range *ranges, size_t capacity) {
  const struct cx_fds *fds = cx_state()->fds;
  size_t count = 0;
  for (const struct cx_fd *fd = fds->inherited; fd < fds->inherited + fds->count; fd++) {
    if (!count || (ranges[count - 1].end != (uintptr_t)fd->number && count < capacity))
      ranges[count++].start = fd->number;
    ranges[count - 1].end = fd->number + 1;
  }
  return count;
}

bool cx_fds_uses_hidden(const struct cx_call *call) {
  bool ignores_fd = call->number == SYS_close_range;
  return !ignores_fd && !cx_notes()->lost_hidden_fds && cx_fds_is_hidden((long)call->arg[0]);
}

static void note_replacing(unsigned first, unsigned last, long number) {
  const struct cx_fds *fds = cx_state()->fds;
  for (const struct cx_fd *fd = fds->inherited; fd < fds->inherited + fds->count; fd++)
    if ((unsigned)fd->number >= first && (unsigned)fd->number <= last)
      put_in(cx_notes()->replaced_fds, fd);
  if (cx_overlap((struct cx_range){first, last + 1UL}, fds->hidden)) {
    cx_notes()->lost_hidden_fds = true;
    cx_spoil((int)number);
  }
}

static void note_fcntl(const struct cx_fd *fd, int command) {
  switch (command) {
  case F_SETFD:
  case F_SETLK:
  case F_SETLKW: /* these belong to the process, and go when it closes any copy */
    put_in(cx_notes()->replaced_fds, fd);
    break;
  case F_SETOWN:
  case F_SETOWN_EX:
  case F_SETLEASE:
  case F_NOTIFY:
    cx_note(CX_NOTE_SIGNALS);
    if (fd) cx_spoil(SYS_fcntl);
    break;
  default: put_in(cx_notes()->edited_fds, fd);
  }
}

void cx_fds_note(const struct cx_call *call) {
  const struct cx_fd *fd = cx_fds_find(call->arg[0]);
  unsigned first = call->arg[0], second = call->arg[1];
  switch (call->number) {
  case SYS_close: note_replacing(first, first, call->number); break;
  case SYS_close_range: note_replacing(first, second, call->number); break;
  case SYS_dup2:
  case SYS_dup3:
    note_replacing(second, second, call->number);
    put_in(cx_notes()->edited_fds, fd); /* changes through the copy go unreported */
    break;
  case SYS_fcntl: note_fcntl(fd, (int)second); break;
  case SYS_ioctl:
    if (second == TIOCSCTTY || second == TIOCNOTTY) cx_spoil(SYS_ioctl);
    put_in(second == FIOCLEX || second == FIONCLEX ? cx_notes()->replaced_fds
                                                   : cx_notes()->edited_fds,
           fd);
    break;
  default: put_in(cx_notes()->edited_fds, fd);
  }
}

/* What lives in the open file itself, which every process that has it shares. */
static void restore_open_file(const struct cx_fd *fd) {
  cx_sys(fcntl, fd->number, F_SETFL, fd->status_flags);
  if (!fd->young) return; /* a lock on an older one outlasts a forked run too */
  struct flock all = {.l_type = F_UNLCK};
  cx_sys(flock, fd->number, LOCK_UN);
  cx_sys(fcntl, fd->number, F_OFD_SETLK, &all);
}

static void rewind_files(const struct cx_fds *fds) {
  for (const struct cx_fd *fd = fds->inherited; fd < fds->inherited + fds->count; fd++)
    if (fd->offset >= 0) cx_sys(lseek, fd->number, fd->offset, SEEK_SET);
}

static bool restore_inherited(const struct cx_fds *fds) {
  for (const struct cx_fd *fd = fds->inherited; fd < fds->inherited + fds->count; fd++) {
    if (is_in(cx_notes()->replaced_fds, fd) &&
        cx_sys(dup3, fd->copy, fd->number, fd->fd_flags & FD_CLOEXEC ? O_CLOEXEC : 0) < 0)
      return cx_spoil(CX_CAUSE_DESCRIPTORS);
    if (is_in(cx_notes()->edited_fds, fd) || (fd->young && cx_noted(CX_NOTE_CHILD)))
      restore_open_file(fd);
  }
  return true;
}

bool cx_fds_restore(void) {
  const struct cx_fds *fds = cx_state()->fds;
  size_t holes = cx_state()->is_sealed ? 0 : fds->hole_count;
  for (const struct cx_range *hole = fds->holes; hole < fds->holes + holes; hole++)
    cx_sys(close_range, hole->start, hole->end - 1, 0);
  if (cx_noted(CX_NOTE_FDS | CX_NOTE_CHILD) && !restore_inherited(fds)) return false;
  if (fds->any_to_rewind) rewind_files(fds);
  return true;
}

void cx_fds_restore_shared(void) {
  const struct cx_fds *fds = cx_state()->fds;
  for (const struct cx_fd *fd = fds->inherited; fd < fds->inherited + fds->count; fd++)
    if (fd->young || is_in(cx_notes()->edited_fds, fd)) restore_open_file(fd);
  rewind_files(fds);
}
