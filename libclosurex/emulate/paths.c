/* A sealed run's calls that name a path. The kernel may serve one unless the path leads to
 * something that is now different in memory: the input, a draft, or a descriptor by way of /proc.
 */
#include <unistd.h>

#include "libclosurex/emulate/copies.h"
#include "libclosurex/emulate/drafts.h"
#include "libclosurex/emulate/seed/calls.h"

enum { ZERO_DEVICE = 0x105, RANDOM_DEVICE = 0x108, URANDOM_DEVICE = 0x109 };

static bool read_opening(const struct cx_call *call, struct cx_opening *opening) {
  const unsigned long *arg = call->arg + (call->number == SYS_openat);
  bool is_creat = call->number == SYS_creat;
  opening->flags = is_creat ? O_WRONLY | O_CREAT | O_TRUNC : (int)arg[1];
  opening->mode = arg[is_creat ? 1 : 2] & ALLPERMS;
  return is_creat || call->number == SYS_open || call->number == SYS_openat;
}

static struct cx_verdict on_input_path(const struct cx_call *call) {
  switch (call->number) {
  case SYS_access: return cx_answer_if(!((int)call->arg[1] & ~R_OK), 0);
  case SYS_lstat:
  case SYS_newfstatat:
  case SYS_stat:
  case SYS_statx: return cx_describe_input(call);
  default: return cx_pass_if(call->effects == CX_READS_PATH);
  }
}

static bool has_number_for_name(const char *path) {
  for (const char *at = path; *at; at++) {
    const char *end = at;
    if (at == path || at[-1] == '/') cx_parse(&end, 10);
    if (end != at && (!*end || (*end == '/' && cx_find(path, "fd")))) return true;
  }
  return false;
}

/* These tell of the machine or the program, and not of descriptors or signals. */
static bool is_harmless_in_proc(const char *path) {
  static const char starts[][20] = {"/proc/cpuinfo", "/proc/filesystems", "/proc/meminfo",
                                    "/proc/self/exe", "/proc/sys/"};
  for (size_t i = 0; i < CX_COUNT(starts); i++)
    if (cx_after(path, starts[i])) return !cx_find(path, "..");
  return false;
}

static bool is_as_the_kernel_has_it(const char *path, const struct stat *file) {
  const struct cx_files *files = cx_files();
  if (file->st_dev == files->proc_device) return is_harmless_in_proc(path);
  CX_EACH_FD(fd) {
    if ((fd->now.ops != fd->saved.ops || fd->now.is_new) && fd->device == file->st_dev &&
        fd->inode == file->st_ino)
      return false;
  }
  return !cx_same_file(file, &files->input->file) && !cx_drafts_concern(path, file);
}

/* For a path that goes on past something that is no folder: whether that is the file itself. A link
 * could lead to a descriptor that the run has closed in memory. */
static bool goes_past_a_file(const char *path) {
  char start[256] = "";
  struct stat file;
  cx_append(start, sizeof start, "%s", path);
  for (char *end = start + cx_length(start); end > start; end--) {
    if (*end != '/') continue;
    *end = '\0';
    long result = cx_sys(newfstatat, AT_FDCWD, start, &file, AT_SYMLINK_NOFOLLOW);
    if (result != -ENOTDIR) return result == 0 && S_ISREG(file.st_mode);
  }
  return false;
}

/* Finds what the path leads to, or else the error. False if the kernel's answer may not be the
 * run's. A link that leads nowhere may lead to a descriptor in memory. */
static bool look_up(const char *path, int flags, struct stat *file, long *error) {
  long result = *error = cx_sys(newfstatat, AT_FDCWD, path, file, AT_SYMLINK_NOFOLLOW);
  if (result == -ENOENT || (result == -ENOTDIR && goes_past_a_file(path)))
    return *path && !has_number_for_name(path) && !cx_drafts_concern(path, file);
  if (result == 0 && !flags && S_ISLNK(file->st_mode))
    result = cx_sys(newfstatat, AT_FDCWD, path, file, 0);
  return result == 0 && is_as_the_kernel_has_it(path, file);
}

static int link_flags(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_access:
  case SYS_faccessat:
  case SYS_stat: return 0;
  case SYS_faccessat2:
  case SYS_newfstatat: return (int)arg[3] & AT_SYMLINK_NOFOLLOW;
  case SYS_statx: return (int)arg[2] & AT_SYMLINK_NOFOLLOW;
  default: return AT_SYMLINK_NOFOLLOW;
  }
}

static bool cannot_block(const struct cx_opening *opening) {
  dev_t device = S_ISCHR(opening->file.st_mode) ? opening->file.st_rdev : 0;
  bool is_random = device == RANDOM_DEVICE || device == URANDOM_DEVICE;
  return !opening->file.st_mode || S_ISREG(opening->file.st_mode) ||
         S_ISDIR(opening->file.st_mode) || device == ZERO_DEVICE || (is_random && !cx_is_seeded());
}

static struct cx_verdict open_path(struct cx_opening *opening) {
  const char *input = cx_files()->input->path;
  int flags = opening->flags;
  if (cx_next_number() < 0 || (flags & O_ACCMODE) == O_ACCMODE ||
      flags & ~(CX_PLAIN_FLAGS | O_ACCMODE | O_CREAT | O_EXCL | O_TRUNC | O_APPEND | O_DIRECTORY))
    return CX_REFUSED;
  if (input && cx_equal(opening->path, input)) {
    cx_state()->shared->counters.input_was_used = true;
    return flags & ~CX_PLAIN_FLAGS ? CX_REFUSED : cx_open_in_memory(&cx_input_ops, flags);
  }
  if (S_ISCHR(cx_files()->null_device.st_mode) && cx_equal(opening->path, "/dev/null"))
    return flags & (O_EXCL | O_DIRECTORY) ? CX_REFUSED : cx_open_in_memory(&cx_null_ops, flags);
  if (cx_draft_named(opening->path)) return cx_draft_open_again(opening);
  struct stat *file = &opening->file;
  bool writes = flags & (O_ACCMODE | O_CREAT | O_TRUNC);
  long error = 0;
  if (!look_up(opening->path, writes || flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0, file,
               &error) ||
      !cannot_block(opening))
    return CX_REFUSED;
  if (!file->st_mode && !(flags & O_CREAT)) return cx_answer(error);
  if (flags & O_DIRECTORY || error == -ENOTDIR ||
      (writes && (file->st_dev == cx_files()->proc_device || cx_copy_is_open(file))))
    return CX_REFUSED;
  struct cx_verdict verdict = writes ? cx_draft_open(opening) : cx_copy_open(opening);
  return verdict.action == CX_ANSWER ? verdict : cx_open_in_kernel(&cx_real_ops, opening);
}

struct cx_verdict cx_paths_serve(const struct cx_call *call, const char *path) {
  const char *input = cx_files()->input->path;
  struct cx_opening opening = {.path = path};
  if (read_opening(call, &opening)) return open_path(&opening);
  bool removes = call->number == SYS_unlink || (call->number == SYS_unlinkat && !(int)call->arg[2]);
  if (!removes && (!(call->effects & CX_READS_PATH) || call->effects & CX_MAKES_FD))
    return CX_REFUSED;
  if (!removes && cx_files()->input->has_no_file && !cx_files()->touched) return CX_PASSED;
  if (input && cx_equal(path, input)) return on_input_path(call);
  if (cx_draft_named(path)) return removes ? cx_draft_remove(path) : cx_draft_look_up(call, path);
  struct stat *file = &opening.file;
  long error = 0;
  if (!look_up(path, link_flags(call), file, &error) ||
      (removes && (S_ISLNK(file->st_mode) || cx_copy_is_open(file))))
    return CX_REFUSED;
  if (!file->st_mode) return cx_is_plain_stat(call) ? cx_answer(error) : CX_PASSED;
  struct cx_verdict verdict = cx_describe(call, file);
  return verdict.action == CX_ANSWER ? verdict : CX_PASSED;
}
