/* Reads from a call's arguments which files it may change, and how. */
#include <linux/fs.h>
#include <linux/openat2.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/rollback/notes.h"

enum action {
  OPENS = 1,
  WRITES,
  CREATES,
  LINKS,
  REMOVES,
  RENAMES,
  MARKS,
  LABELS,
  BINDS,
  MOUNTS,
  UNKNOWN
};
enum { NONE = -1, FOLLOWS = 1 };

/* calls.def says where a call's path is; one without means its first argument, a descriptor. */
static const struct change {
  uint8_t action, follows;
  int8_t flags; /* the place of that argument */
} changes[] = {
    [SYS_bind] = {BINDS, 0, NONE},
    [SYS_chmod] = {MARKS, FOLLOWS, NONE},
    [SYS_chown] = {MARKS, FOLLOWS, NONE},
    [SYS_creat] = {OPENS, FOLLOWS, NONE},
    [SYS_fchmod] = {MARKS, FOLLOWS, NONE},
    [SYS_fchmodat] = {MARKS, FOLLOWS, NONE},
    [SYS_fchmodat2] = {MARKS, FOLLOWS, 3},
    [SYS_fchown] = {MARKS, FOLLOWS, NONE},
    [SYS_fchownat] = {MARKS, FOLLOWS, 4},
    [SYS_file_setattr] = {UNKNOWN, 0, NONE},
    [SYS_fremovexattr] = {LABELS, FOLLOWS, NONE},
    [SYS_fsetxattr] = {LABELS, FOLLOWS, NONE},
    [SYS_futimesat] = {MARKS, FOLLOWS, NONE},
    [SYS_io_uring_setup] = {UNKNOWN, 0, NONE},
    [SYS_ioctl] = {UNKNOWN, 0, NONE},
    [SYS_lchown] = {MARKS, 0, NONE},
    [SYS_link] = {LINKS, 0, NONE},
    [SYS_linkat] = {LINKS, 0, 4},
    [SYS_lremovexattr] = {LABELS, 0, NONE},
    [SYS_lsetxattr] = {LABELS, 0, NONE},
    [SYS_mkdir] = {CREATES, 0, NONE},
    [SYS_mkdirat] = {CREATES, 0, NONE},
    [SYS_mknod] = {CREATES, 0, NONE},
    [SYS_mknodat] = {CREATES, 0, NONE},
    [SYS_mount] = {MOUNTS, 0, NONE},
    [SYS_move_mount] = {MOUNTS, 0, NONE},
    [SYS_open] = {OPENS, FOLLOWS, 1},
    [SYS_open_by_handle_at] = {UNKNOWN, 0, NONE},
    [SYS_openat] = {OPENS, FOLLOWS, 2},
    [SYS_openat2] = {OPENS, FOLLOWS, 2},
    [SYS_pivot_root] = {MOUNTS, 0, NONE},
    [SYS_removexattr] = {LABELS, FOLLOWS, NONE},
    [SYS_removexattrat] = {LABELS, FOLLOWS, 2},
    [SYS_rename] = {RENAMES, 0, NONE},
    [SYS_renameat] = {RENAMES, 0, NONE},
    [SYS_renameat2] = {RENAMES, 0, 4},
    [SYS_rmdir] = {REMOVES, 0, NONE},
    [SYS_setns] = {MOUNTS, 0, NONE},
    [SYS_setxattr] = {LABELS, FOLLOWS, NONE},
    [SYS_setxattrat] = {LABELS, FOLLOWS, 2},
    [SYS_symlink] = {CREATES, 0, NONE},
    [SYS_symlinkat] = {CREATES, 0, NONE},
    [SYS_truncate] = {WRITES, FOLLOWS, NONE},
    [SYS_umount2] = {MOUNTS, 0, NONE},
    [SYS_unlink] = {REMOVES, 0, NONE},
    [SYS_unlinkat] = {REMOVES, 0, 2},
    [SYS_utime] = {MARKS, FOLLOWS, NONE},
    [SYS_utimensat] = {MARKS, FOLLOWS, 3},
    [SYS_utimes] = {MARKS, FOLLOWS, NONE},
};

static long after_reading(long result) {
  if (result < 0 && result != -EFAULT && result != -ENAMETOOLONG)
    cx_rollback()->shared->obstacle = "the caller's memory cannot be read; allow ptrace between "
                                      "your own processes (kernel.yama.ptrace_scope=0)";
  return result;
}

static long find(const struct cx_call *call, int folder, uintptr_t address, int how,
                 struct cx_target *target) {
  char path[PATH_MAX + 1];
  path[0] = '\0';
  long result = address ? cx_call_read_text(call, path, address, sizeof path) : 0;
  if (result < 0) return after_reading(result);
  if (!address && folder != AT_FDCWD) how |= CX_EMPTY_IS_FOLDER;
  return cx_resolve(call, folder, path, how, target);
}

static long find_named(const struct cx_call *call, int how, struct cx_target *target) {
  int folder = AT_FDCWD;
  uintptr_t address = cx_call_path(call, &folder);
  bool is_by_fd = call->effects & CX_ON_FD;
  return find(call, is_by_fd ? (int)call->arg[0] : folder, address, how, target);
}

/* The first of two paths. */
static long find_source(const struct cx_call *call, int how, struct cx_target *target) {
  bool is_at = call->number != SYS_link && call->number != SYS_rename;
  return find(call, is_at ? (int)call->arg[0] : AT_FDCWD, call->arg[is_at], how, target);
}

static long on_open(const struct cx_call *call, uint64_t flags, struct cx_target *target) {
  struct open_how how = {call->number == SYS_creat ? O_WRONLY | O_CREAT : (unsigned)flags, 0, 0};
  long result = call->number == SYS_openat2 ? cx_call_read(call, &how, flags, sizeof how) : 0;
  if (result < 0 || how.flags & (O_PATH | O_DIRECTORY) ||
      !(how.flags & (O_ACCMODE | O_CREAT | O_TRUNC)))
    return after_reading(result);
  bool is_exclusive = how.flags & O_CREAT && how.flags & O_EXCL;
  result = find_named(call,
                      (is_exclusive || how.flags & O_NOFOLLOW ? 0 : CX_FOLLOW) |
                          (how.resolve & RESOLVE_IN_ROOT ? CX_FOLDER_IS_ROOT : 0),
                      target);
  if (result == 0 && how.flags & O_CREAT) result = cx_note_creation(target);
  if (result == 0 && !is_exclusive && how.flags & (O_ACCMODE | O_TRUNC))
    result = cx_note_writing(target);
  return result;
}

static long on_bind(const struct cx_call *call, struct cx_target *target) {
  struct {
    struct sockaddr_un address;
    char end;
  } name = {0};
  size_t size = (socklen_t)call->arg[2];
  long result = size <= sizeof name.address ? cx_call_read(call, &name, call->arg[1], size) : 0;
  if (result < 0 || name.address.sun_family != AF_UNIX) return after_reading(result);
  result = cx_resolve(call, AT_FDCWD, name.address.sun_path, 0, target);
  return result < 0 ? result : cx_note_creation(target);
}

static long on_two_names(const struct cx_call *call, enum action action, unsigned flags,
                         struct cx_target *to) {
  struct cx_target from;
  int how = action == RENAMES ? 0
                              : (flags & AT_SYMLINK_FOLLOW ? CX_FOLLOW : 0) |
                                    (flags & AT_EMPTY_PATH ? CX_EMPTY_IS_FOLDER : 0);
  from.path[0] = '\0';
  long result = find_source(call, how, &from);
  if (result == -EACCES) *to = from;
  if (result < 0 || (result = find_named(call, 0, to)) < 0) return result;
  if (action == LINKS) return cx_note_link(&from, to);
  if (flags & RENAME_WHITEOUT) return -EINVAL;
  if (to->file.st_mode ? flags & RENAME_NOREPLACE : flags & RENAME_EXCHANGE) return 0;
  return cx_note_renaming(&from, to, flags & RENAME_EXCHANGE);
}

static long on_one_name(const struct cx_call *call, const struct change *change, unsigned flags,
                        struct cx_target *target) {
  int how = (change->follows && !(flags & AT_SYMLINK_NOFOLLOW) ? CX_FOLLOW : 0) |
            (flags & AT_EMPTY_PATH ? CX_EMPTY_IS_FOLDER : 0);
  bool wants_folder = call->number == SYS_rmdir || flags & AT_REMOVEDIR;
  long result = find_named(call, how, target);
  if (result < 0) return result;
  switch (change->action) {
  case WRITES: return cx_note_writing(target);
  case CREATES: return cx_note_creation(target);
  case REMOVES: return wants_folder == S_ISDIR(target->file.st_mode) ? cx_note_removal(target) : 0;
  case MARKS: return cx_note_status(target);
  default: return cx_note_xattrs(target);
  }
}

/* Programs that find such a call missing take the usual way. */
static long on_unknown(const struct cx_call *call) {
  if (call->number == SYS_ioctl && !(call->effects & CX_MARKS_FILE)) return 0;
  cx_rollback()->shared->obstacle = "what that call does to files cannot be journalled";
  return call->number == SYS_ioctl ? -EOPNOTSUPP : -ENOSYS;
}

static long on_mount(const struct cx_call *call) {
  if (!cx_moves_mounts(call)) return 0;
  cx_rollback()->shared->obstacle = "after such a change of mounts, undoing would meet other files";
  return -EPERM;
}

/* The error with which the kernel would have failed the call too, or 0. */
static long own_error(enum action action, const struct cx_target *target, long error) {
  char parent[PATH_MAX];
  if (!cx_rollback()->shared->obstacle &&
      (error == -EFAULT || error == -ELOOP || error == -ENAMETOOLONG || error == -ENOENT))
    return error;
  if (!target->path[0] || error == CX_NO_PATH) return 0;
  cx_parent_of(target->path, parent);
  bool is_marked = action == MARKS || action == LABELS,
       is_itself = is_marked || (target->file.st_mode && (action == OPENS || action == WRITES));
  long result = cx_sys(faccessat2, AT_FDCWD, is_itself ? target->path : parent,
                       is_marked   ? F_OK
                       : is_itself ? W_OK
                                   : W_OK | X_OK,
                       AT_EACCESS);
  return result == -EACCES || result == -EROFS ? result : 0;
}

long cx_note_call(const struct cx_call *call, struct cx_refusal *refusal) {
  static const struct change none = {0}, foreign = {UNKNOWN, 0, NONE};
  const struct change *change = call->number < 0                           ? &foreign
                                : (size_t)call->number < CX_COUNT(changes) ? &changes[call->number]
                                                                           : &none;
  if (!change->action) return 0;
  struct cx_target target;
  uint64_t flags = change->flags == NONE ? 0 : call->arg[change->flags];
  long result = 0;
  target.path[0] = '\0';
  switch (change->action) {
  case OPENS: result = on_open(call, flags, &target); break;
  case BINDS: result = on_bind(call, &target); break;
  case LINKS:
  case RENAMES: result = on_two_names(call, change->action, flags, &target); break;
  case MOUNTS: result = on_mount(call); break;
  case UNKNOWN: result = on_unknown(call); break;
  default: result = on_one_name(call, change, flags, &target);
  }
  if (result == 0) return 0;
  long own = own_error(change->action, &target, result);
  refusal->is_natural = own;
  cx_format(refusal->path, "%s", target.path);
  return own ? own : result;
}
