/* See files.h. Only the plain forms of calls are served: every error but the end of a file is left
 * to the kernel. Pointers are not checked either, since a fault makes the run real. */
#include <linux/openat2.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libclosurex/descriptors/table.h"
#include "libclosurex/emulate/files.h"

#define FAR (1L << 40)

enum { MOST_FDS = 16 };

struct cx_files {
  const struct cx_input *input;
  uint32_t touched; /* a bit for each descriptor that this run may have changed */
  struct stat null_device;
};

const struct cx_input *cx_files_input(void) { return cx_state()->files->input; }

static struct cx_verdict answer_if(bool is_right, long result) {
  return is_right ? cx_answer(result) : CX_REFUSED;
}

/* fstat, or its *at() spelling. */
static struct cx_verdict describe(const struct cx_call *call, struct stat info) {
  bool is_at = call->number == SYS_newfstatat;
  if (is_at && (int)call->arg[3] & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW)) return CX_REFUSED;
  *(struct stat *)call->arg[is_at ? 2 : 1] = info;
  return cx_answer(0);
}

/* What is the same for every kind. Only those that nobody waits at the other end of are closed. */
static struct cx_verdict on_any(struct cx_fd *fd, const struct cx_call *call) {
  int command = (int)call->arg[1];
  if (call->number == SYS_close) fd->now.ops = NULL;
  if (call->number == SYS_ioctl) return answer_if(call->effects == CX_ASKS_FD, -ENOTTY);
  if (call->number != SYS_fcntl) return answer_if(call->number == SYS_close, 0);
  if (command == F_SETFD) fd->now.fd_flags = (int)call->arg[2] & FD_CLOEXEC;
  if (command == F_GETFD) return cx_answer(fd->now.fd_flags);
  return command == F_GETFL ? cx_answer(fd->now.status_flags) : answer_if(command == F_SETFD, 0);
}

/* ---- The input ---- */

static struct cx_verdict describe_input(const struct cx_call *call) {
  const struct cx_input *input = cx_files_input();
  const unsigned long *arg = call->arg;
  struct stat info = input->file;
  info.st_size = (off_t)input->size;
  info.st_blocks = (blkcnt_t)(cx_page_up(input->size) / 512);
  if (call->number != SYS_statx) return describe(call, info);
  /* The kernel describes the file that stands for the input, and only its size is wrong. */
  if (cx_sys(statx, input->path ? AT_FDCWD : 0, input->path ? input->path : "", arg[2], arg[3],
             arg[4]) < 0)
    return CX_REFUSED;
  ((struct statx *)arg[4])->stx_size = info.st_size;
  ((struct statx *)arg[4])->stx_blocks = info.st_blocks;
  return cx_answer(0);
}

static struct cx_verdict read_input(const unsigned long *arg, off_t *offset) {
  const struct cx_input *input = cx_files_input();
  if (*offset < 0 || *offset > FAR || arg[1] >= CX_USER_END || arg[2] > CX_USER_END - arg[1])
    return CX_REFUSED;
  long count = (size_t)*offset < input->size ? (long)CX_MIN(arg[2], input->size - *offset) : 0;
  cx_copy((void *)arg[1], input->data + *offset, count);
  *offset += count;
  return cx_answer(count);
}

static struct cx_verdict seek(struct cx_file *file, off_t distance, unsigned whence) {
  if (whence > SEEK_END || distance > FAR || distance < -FAR) return CX_REFUSED;
  if (whence != SEEK_SET)
    distance += whence == SEEK_CUR ? file->offset : (off_t)cx_files_input()->size;
  if (distance < 0 || distance > UINT32_MAX) return CX_REFUSED; /* file systems differ beyond */
  return cx_answer(file->offset = distance);
}

static struct cx_verdict on_input(struct cx_fd *fd, const struct cx_call *call) {
  cx_state()->shared->counters.input_was_used |= call->number != SYS_close;
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_read: return read_input(arg, &fd->now.offset);
  case SYS_pread64: return read_input(arg, &(off_t){(off_t)arg[3]});
  case SYS_lseek: return seek(&fd->now, (off_t)arg[1], arg[2]);
  case SYS_fadvise64:
    return answer_if((long)arg[2] >= 0 && (unsigned)arg[3] <= POSIX_FADV_NOREUSE, 0);
  case SYS_fstat:
  case SYS_newfstatat:
  case SYS_statx: return describe_input(call);
  default: return on_any(fd, call);
  }
}

long cx_files_open_input(void) {
  const char *path = cx_files_input()->path;
  return path ? cx_open(path, O_RDONLY) : cx_sys(dup, 0);
}

static long open_input(const struct cx_fd *fd) {
  return cx_open(cx_files_input()->path, fd->now.status_flags);
}

static const struct cx_file_ops input_file = {on_input, open_input};

bool cx_files_is_input(unsigned long number) {
  return cx_fd_place(number) && cx_fd_place(number)->now.ops == &input_file;
}

/* ---- The null device ---- */

static struct cx_verdict discard(const struct iovec *pieces, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count && count <= UIO_MAXIOV; i++)
    total += CX_MIN(pieces[i].iov_len, CX_GIB);
  return answer_if(count <= UIO_MAXIOV && total < CX_GIB, (long)total);
}

static struct cx_verdict on_null(struct cx_fd *fd, const struct cx_call *call) {
  int access = fd->now.status_flags & O_ACCMODE;
  if (call->effects & CX_WRITES_FD && access == O_RDONLY) return CX_REFUSED;
  switch (call->number) {
  case SYS_read: return answer_if(access != O_WRONLY && call->arg[1] < CX_USER_END && call->arg[2] < CX_GIB, 0);
  case SYS_write: return answer_if(call->arg[2] < CX_GIB, (long)call->arg[2]);
  case SYS_writev: return discard((const struct iovec *)call->arg[1], call->arg[2]);
  case SYS_lseek: return answer_if((unsigned)call->arg[2] <= SEEK_END, 0);
  case SYS_fstat:
  case SYS_newfstatat: return describe(call, cx_state()->files->null_device);
  default: return on_any(fd, call);
  }
}

static long open_null(const struct cx_fd *fd) { return cx_open("/dev/null", fd->now.status_flags); }

static const struct cx_file_ops null_device = {on_null, open_null};

/* ---- Real descriptors ---- */

/* A timer's signal would interrupt a write to a full pipe, and we could not show that. */
static struct cx_verdict on_file(struct cx_fd *fd, const struct cx_call *call) {
  if (call->number == SYS_fcntl || call->effects & CX_EDITS_FD) return on_any(fd, call);
  return cx_pass_if(fd->type != S_IFIFO ||
                    (!(call->effects & CX_READS_FD) && !cx_noted(CX_NOTE_TIMERS)));
}

static struct cx_verdict on_other(struct cx_fd *fd, const struct cx_call *call) {
  return call->number == SYS_fcntl ? on_any(fd, call) : CX_REFUSED;
}

static const struct cx_file_ops real_file = {.on_call = on_file}, other = {.on_call = on_other};

/* ---- Paths ---- */

/* A missing file is missing whatever the input holds, unless the way there is a link to /proc, or
 * leads to our descriptors. */
static bool is_missing(const char *path) {
  const char *rest = cx_after(path, "/proc/");
  if (rest && cx_parse(&rest, 10)) return false;
  struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  long result = cx_sys(openat2, AT_FDCWD, path, &how, sizeof how);
  if (result >= 0) cx_sys(close, result);
  return result == -ENOENT || result == -ENOTDIR;
}

static struct cx_verdict open_in_memory(const struct cx_file_ops *ops, int flags, int allowed) {
  int number = 0;
  while (number < MOST_FDS && cx_fd_place(number)->now.ops) number++;
  if (number == MOST_FDS ||
      flags & ~(allowed | O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK | CX_LARGE_FILE))
    return CX_REFUSED;
  cx_state()->files->touched |= 1U << number;
  cx_fd_place(number)->now = (struct cx_file){
      ops, flags & O_CLOEXEC ? FD_CLOEXEC : 0,
      (flags & ~(O_CLOEXEC | O_NOCTTY | O_CREAT | O_TRUNC)) | CX_LARGE_FILE, .is_new = true};
  return cx_answer(number);
}

static struct cx_verdict on_input_path(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_openat:
 cx_state()->shared->counters.input_was_used = true;
 return open_in_memory(&input_file, (int)arg[2], O_RDONLY);
  case SYS_access: return answer_if(!((int)arg[1] & ~R_OK), 0);
  case SYS_lstat:
  case SYS_newfstatat:
  case SYS_stat:
  case SYS_statx: return describe_input(call);
  default: return cx_pass_if(call->effects == CX_READS_PATH);
  }
}

struct cx_verdict cx_files_serve(const struct cx_call *call) {
  int folder = AT_FDCWD, flags = (int)call->arg[2];
  long number = cx_call_fd(call);
  const char *path = (const char *)cx_call_path(call, &folder), *input = cx_files_input()->path;
  if (number >= 0 && number < MOST_FDS) {
    cx_state()->files->touched |= 1U << number;
    return cx_fd_serve(number, call);
  }
  if (!path || folder != AT_FDCWD) return CX_REFUSED;
  if (input && cx_equal(path, input)) return on_input_path(call);
  if (call->number == SYS_openat && S_ISCHR(cx_state()->files->null_device.st_mode) && cx_equal(path, "/dev/null"))
    return open_in_memory(&null_device, flags, O_ACCMODE | O_CREAT | O_TRUNC | O_APPEND);
  return cx_pass_if(call->effects & CX_READS_PATH && is_missing(path));
}

/* ---- A run ---- */

bool cx_files_prepare(void) {
  struct cx_files *files = CX_CREATE(files);
  bool has_null = files && cx_sys(stat, "/dev/null", &files->null_device) == 0 &&
 S_ISCHR(files->null_device.st_mode);
  CX_EACH_FD(fd) {
    bool is_plain = fd->type == S_IFREG ? fd->age == CX_GIVEN || !cx_fd_is_writable(fd)
                                        : fd->type == S_IFIFO && fd->age == CX_GIVEN;
    fd->saved.ops = fd->is_null_device && has_null ? &null_device : is_plain ? &real_file : &other;
    fd->now = fd->saved;
  }
  return files && cx_limit(RLIMIT_NOFILE) >= MOST_FDS &&
         cx_state()->hidden_fds.start >= MOST_FDS;
}

void cx_files_begin(const struct cx_input *input) {
  struct cx_files *files = cx_state()->files;
  for (; files->touched; files->touched &= files->touched - 1) {
    struct cx_fd *fd = cx_fd_place(__builtin_ctz(files->touched));
    fd->now = fd->saved;
  }
  files->input = input;
  if (input->path) return;
  cx_fd_place(0)->now.ops = &input_file;
  cx_fd_place(0)->now.offset = 0;
}

static long make_fd_real(struct cx_fd *fd, int number) {
  const struct cx_file *now = &fd->now;
  if (fd->is_open && (!now->ops || now->is_new || now->fd_flags != fd->saved.fd_flags))
    cx_fd_note_replaced(fd);
  if (!now->ops) return fd->is_open ? cx_sys(close, number) : 0;
  long made = now->is_new ? now->ops->make_real(fd) : number, result = made;
  if (made >= 0 && made != number) {
    result = cx_sys(dup3, made, number, 0);
    cx_sys(close, made);
  }
  if (now->is_new || now->fd_flags != fd->saved.fd_flags)
    cx_sys(fcntl, number, F_SETFD, now->fd_flags);
  if (now->ops == &input_file && now->offset) cx_sys(lseek, number, now->offset, SEEK_SET);
  return result;
}

bool cx_files_make_real(void) {
  for (uint32_t left = cx_state()->files->touched; left; left &= left - 1)
    if (make_fd_real(cx_fd_place(__builtin_ctz(left)), __builtin_ctz(left)) < 0) return false;
  return true;
}
