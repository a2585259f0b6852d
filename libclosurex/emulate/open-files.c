/* The kinds of descriptor that a sealed run opens: its input, the null device, and real files. */
#include <linux/memfd.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libclosurex/emulate/early-input.h"
#include "libclosurex/emulate/open-files.h"

#define FAR (1L << 61)

/* ---- Opening ---- */

int cx_next_number(void) {
  for (int number = 0; number < CX_SEALED_FDS; number++)
    if (!cx_fd_place(number)->now.ops) return number;
  return -1;
}

struct cx_verdict cx_open_in_memory(const struct cx_file_ops *ops, int flags) {
  int number = cx_next_number();
  cx_files()->touched |= 1U << number;
  cx_fd_place(number)->now = (struct cx_file){
      ops, flags & O_CLOEXEC ? FD_CLOEXEC : 0,
      (flags & ~(O_CLOEXEC | O_NOCTTY | O_CREAT | O_EXCL | O_TRUNC)) | CX_LARGE_FILE,
      .is_new = true};
  return cx_answer(number);
}

long cx_open_as_program(const struct cx_opening *opening) {
  struct cx_call call = {.number = SYS_openat,
                         {AT_FDCWD, (uintptr_t)opening->path, opening->flags, opening->mode}};
  call.effects = cx_effects(&call);
  return cx_ask_kinds(&call).action == CX_PASS ? cx_make_call(&call) : -EPERM;
}

/* The kernel does not know of the descriptors in memory, so its number may be another. */
static struct cx_verdict adopt(long made, const struct cx_file_ops *ops,
                               const struct cx_opening *opening) {
  struct cx_files *files = cx_files();
  int number = cx_next_number();
  if (made < 0) return CX_REFUSED;
  if (made != number && cx_fd_find(number)) cx_fd_note_replaced(cx_fd_place(number));
  cx_move_fd(made, number, opening->flags & O_CLOEXEC);
  struct stat file = opening->file;
  if (!file.st_mode) cx_sys(fstat, number, &file);
  files->opened[files->opened_count++ % CX_MOST_OPENED] = file.st_ino;
  files->real |= 1U << number;
  return cx_open_in_memory(ops, opening->flags);
}

/* Standard input may still have to stand for a mapping of the input. */
static bool has_number_for_kernel(void) { return cx_next_number() >= !cx_files()->input->path; }

struct cx_verdict cx_open_in_kernel(const struct cx_file_ops *ops,
                                    const struct cx_opening *opening) {
  return has_number_for_kernel() ? adopt(cx_open_as_program(opening), ops, opening) : CX_REFUSED;
}

struct cx_verdict cx_make_memory_file(const struct cx_call *call) {
  struct cx_opening opening = {.flags = O_RDWR | (call->arg[1] & MFD_CLOEXEC ? O_CLOEXEC : 0)};
  return has_number_for_kernel() ? adopt(cx_make_call(call), &cx_real_ops, &opening) : CX_REFUSED;
}

bool cx_has_real_way_to(const struct stat *file) {
  const struct cx_files *files = cx_files();
  if (files->opened_count > CX_MOST_OPENED) return true;
  for (unsigned i = 0; i < files->opened_count; i++)
    if (files->opened[i] == file->st_ino) return true;
  CX_EACH_FD(fd) if (fd->inode == file->st_ino) return true;
  return false;
}

/* ---- What several kinds share ---- */

bool cx_is_plain_stat(const struct cx_call *call) {
  if (call->number == SYS_newfstatat)
    return !((int)call->arg[3] & ~(AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW));
  return call->number == SYS_fstat || call->number == SYS_stat || call->number == SYS_lstat;
}

struct cx_verdict cx_describe(const struct cx_call *call, const struct stat *file) {
  if (!cx_is_plain_stat(call)) return CX_REFUSED;
  *(struct stat *)call->arg[call->number == SYS_newfstatat ? 2 : 1] = *file;
  return cx_answer(0);
}

/* An inherited descriptor may share its flags with others, which only the kernel knows. */
static struct cx_verdict on_status_flags(struct cx_fd *fd, const struct cx_call *call) {
  int flags = (int)call->arg[2];
  if ((int)call->arg[1] == F_GETFL)
    return fd->now.is_new ? cx_answer(fd->now.status_flags) : CX_PASSED;
  if (flags & (O_ASYNC | O_DIRECT | O_NOATIME)) return CX_REFUSED;
  if (!fd->now.is_new) return cx_pass_if(fd->type != S_IFIFO && fd->type != S_IFSOCK && fd->type);
  fd->now.status_flags ^= (fd->now.status_flags ^ flags) & (O_APPEND | O_NONBLOCK);
  return cx_answer(0);
}

/* Only those that nobody waits at the other end of are closed. */
struct cx_verdict cx_serve_flags(struct cx_fd *fd, const struct cx_call *call) {
  int command = (int)call->arg[1];
  if (call->number == SYS_close) fd->now.ops = NULL;
  if (call->number == SYS_ioctl) return cx_answer_if(call->effects == CX_ASKS_FD, -ENOTTY);
  if (call->number != SYS_fcntl) return cx_answer_if(call->number == SYS_close, 0);
  if (command == F_SETFD) fd->now.fd_flags = (int)call->arg[2] & FD_CLOEXEC;
  if (command == F_GETFD) return cx_answer(fd->now.fd_flags);
  if (command == F_GETFL || command == F_SETFL) return on_status_flags(fd, call);
  return cx_answer_if(command == F_SETFD, 0);
}

static struct cx_verdict read_into(const struct iovec *pieces, size_t count, off_t *offset,
                                   const uint8_t *data, size_t size) {
  off_t at = *offset;
  if (at < 0 || at > FAR || count > UIO_MAXIOV) return CX_REFUSED;
  for (const struct iovec *piece = pieces; piece < pieces + count; piece++) {
    uintptr_t start = (uintptr_t)piece->iov_base;
    if (start >= CX_USER_END || piece->iov_len > CX_USER_END - start) return CX_REFUSED;
    size_t part = (size_t)at < size ? CX_MIN(piece->iov_len, size - at) : 0;
    cx_copy(piece->iov_base, data + at, part);
    at += (off_t)part;
  }
  long total = at - *offset;
  *offset = at;
  return cx_answer(total);
}

static struct cx_verdict seek(struct cx_file *file, off_t distance, unsigned whence, size_t size) {
  if (whence > SEEK_END || distance > FAR || distance < -FAR) return CX_REFUSED;
  if (file->offset > FAR) return CX_REFUSED;
  if (whence != SEEK_SET) distance += whence == SEEK_CUR ? file->offset : (off_t)size;
  if (distance < 0 || distance > UINT32_MAX) return CX_REFUSED; /* file systems differ beyond */
  return cx_answer(file->offset = distance);
}

struct cx_verdict cx_serve_contents(struct cx_file *file, const struct cx_call *call,
                                    const uint8_t *data, size_t size) {
  const unsigned long *arg = call->arg;
  struct iovec whole = {(void *)arg[1], arg[2]};
  switch (call->number) {
  case SYS_read: return read_into(&whole, 1, &file->offset, data, size);
  case SYS_readv: return read_into(whole.iov_base, arg[2], &file->offset, data, size);
  case SYS_pread64: return read_into(&whole, 1, &(off_t){(off_t)arg[3]}, data, size);
  case SYS_lseek: return seek(file, (off_t)arg[1], arg[2], size);
  case SYS_fadvise64:
    return cx_answer_if((long)arg[2] >= 0 && (unsigned)arg[3] <= POSIX_FADV_NOREUSE, 0);
  default: return CX_REFUSED;
  }
}

/* ---- The input ---- */

struct cx_verdict cx_describe_input(const struct cx_call *call) {
  const struct cx_input *input = cx_files()->input;
  const unsigned long *arg = call->arg;
  struct stat info = input->file;
  cx_set_size(&info, input->size);
  if (call->number != SYS_statx) return cx_describe(call, &info);
  /* The kernel describes the file that stands for the input, and only its size is wrong. */
  if (cx_sys(statx, input->path ? AT_FDCWD : 0, input->path ? input->path : "", arg[2], arg[3],
             arg[4]) < 0)
    return CX_REFUSED;
  ((struct statx *)arg[4])->stx_size = info.st_size;
  ((struct statx *)arg[4])->stx_blocks = info.st_blocks;
  return cx_answer(0);
}

/* Inputs are full of wild offsets, and only the file system knows which of them it takes. */
static struct cx_verdict seek_in_input(struct cx_file *file, const unsigned long *arg) {
  const struct cx_input *input = cx_files()->input;
  unsigned whence = arg[2];
  struct cx_verdict verdict = seek(file, (off_t)arg[1], whence, input->size);
  if (verdict.action == CX_ANSWER || whence > SEEK_END || input->has_no_file) return verdict;
  size_t start = whence == SEEK_SET ? 0 : whence == SEEK_CUR ? (size_t)file->offset : input->size;
  long real = input->path ? cx_open(input->path, O_RDONLY) : 0;
  long result = cx_sys(lseek, real, start + arg[1], SEEK_SET);
  if (input->path)
    cx_sys(close, real);
  else
    cx_sys(lseek, real, 0, SEEK_SET);
  if (result >= 0) file->offset = result;
  return cx_answer_if(result >= 0 || result == -EINVAL, result);
}

static struct cx_verdict on_input(struct cx_fd *fd, const struct cx_call *call) {
  const struct cx_input *input = cx_files()->input;
  cx_state()->shared->counters.input_was_used |= call->number != SYS_close;
  if (call->number == SYS_lseek) return seek_in_input(&fd->now, call->arg);
  if (call->effects & CX_READS_FD)
    return cx_serve_contents(&fd->now, call, input->data, input->size);
  if (call->number == SYS_fstat || call->effects & CX_READS_PATH) return cx_describe_input(call);
  return cx_serve_flags(fd, call);
}

static long open_input(const struct cx_fd *fd) {
  const char *path = cx_files()->input->path;
  return cx_open(path ? path : cx_early_input()->path, fd->now.status_flags);
}

const struct cx_file_ops cx_input_ops = {on_input, open_input};

/* ---- The null device ---- */

static struct cx_verdict discard(const struct iovec *pieces, size_t count) {
  size_t total = 0;
  for (size_t i = 0; i < count && count <= UIO_MAXIOV; i++)
    total += CX_MIN(pieces[i].iov_len, CX_GIB);
  return cx_answer_if(count <= UIO_MAXIOV && total < CX_GIB, (long)total);
}

static struct cx_verdict on_null(struct cx_fd *fd, const struct cx_call *call) {
  int access = fd->now.status_flags & O_ACCMODE;
  if (call->effects & CX_WRITES_FD && access == O_RDONLY) return CX_REFUSED;
  switch (call->number) {
  case SYS_read:
    return cx_answer_if(access != O_WRONLY && call->arg[1] < CX_USER_END && call->arg[2] < CX_GIB,
                        0);
  case SYS_write: return cx_answer_if(call->arg[2] < CX_GIB, (long)call->arg[2]);
  case SYS_writev: return discard((const struct iovec *)call->arg[1], call->arg[2]);
  case SYS_lseek: return cx_answer_if((unsigned)call->arg[2] <= SEEK_END, 0);
  case SYS_fstat:
  case SYS_newfstatat: return cx_describe(call, &cx_files()->null_device);
  default: return cx_serve_flags(fd, call);
  }
}

static long open_null(const struct cx_fd *fd) { return cx_open("/dev/null", fd->now.status_flags); }

const struct cx_file_ops cx_null_ops = {on_null, open_null};

/* ---- Files that the run has opened in the kernel ---- */

/* A copy would get a number that the kernel chose, and a folder may lack a draft. */
static struct cx_verdict on_real(struct cx_fd *fd, const struct cx_call *call) {
  if (call->number == SYS_close) {
    fd->now.ops = NULL;
    cx_files()->real &= ~(1U << (unsigned)call->arg[0]);
    return cx_answer(cx_make_call(call));
  }
  if (call->number == SYS_getdents || call->number == SYS_getdents64) return CX_REFUSED;
  return cx_pass_if(
      !(call->effects & CX_EDITS_FD) ||
      (call->number == SYS_fcntl &&
       ((int)call->arg[1] == F_SETFD ||
        ((int)call->arg[1] == F_SETFL && !(call->arg[2] & (O_APPEND | O_ASYNC | O_DIRECT))))));
}

const struct cx_file_ops cx_real_ops = {.on_call = on_real};
