/* Serves the file calls of a sealed run. Only their plain forms are served: every error but the end
 * of a file is left to the kernel. Pointers are not checked either, since a fault breaks the seal.
 */
#include <linux/openat2.h>
#include <sys/uio.h>
#include <unistd.h>

#include "libclosurex/fds.h"
#include "libclosurex/sealed/files.h"
#include "libclosurex/text.h"

#define LARGE_FILE 0x8000 /* which the kernel adds to every open on a 64-bit machine */
#define FAR (1L << 40)

static int kind_of(const struct cx_fd *fd) {
  int access = fd->status_flags & O_ACCMODE;
  bool takes_output =
      fd->type == S_IFIFO || (fd->type == S_IFREG && cx_limit(RLIMIT_FSIZE) == RLIM_INFINITY);
  if (fd->null_device) return CX_FD_NULL;
  if (fd->offset >= 0 && access == O_RDONLY) return CX_FD_READABLE;
  if ((fd->number == 1 || fd->number == 2) && takes_output && access != O_RDONLY &&
      !(fd->status_flags & O_NONBLOCK) && cx_fds_was_given(fd->number))
    return CX_FD_OUTPUT;
  return CX_FD_OTHER;
}

bool cx_sealed_files_prepare(struct cx_sealed_files *files) {
  for (int number = 0; number < CX_SEALED_FDS; number++) {
    const struct cx_fd *fd = cx_fds_find(number);
    if (fd)
      files->at_start[number] =
          (struct cx_sealed_fd){kind_of(fd), fd->fd_flags, fd->status_flags, 0};
  }
  return cx_sys(stat, "/dev/null", &files->null_device) == 0 &&
         S_ISCHR(files->null_device.st_mode) && cx_limit(RLIMIT_NOFILE) >= CX_SEALED_FDS &&
         cx_fds_hidden_range().start >= CX_SEALED_FDS;
}

void cx_sealed_files_begin(struct cx_sealed_files *files, const struct cx_sealed_input *input) {
  for (int number = 0; number < CX_SEALED_FDS; number++)
    files->fds[number] = files->at_start[number];
  if (!input->path) files->fds[0].kind = CX_FD_INPUT;
  files->input = input;
  files->output.size = 0;
}

struct cx_sealed_fd *cx_sealed_fd(struct cx_sealed_files *files, unsigned long number) {
  unsigned index = number;
  return index < CX_SEALED_FDS && files->fds[index].kind != CX_FD_CLOSED ? &files->fds[index]
                                                                         : NULL;
}

static bool is_input(const struct cx_sealed_files *files, unsigned long path) {
  return files->input->path && cx_equal((const char *)path, files->input->path);
}

static bool is_about_a_process(const char *path) {
  const char *rest = cx_after(path, "/proc/");
  return rest && cx_parse(&rest, 10);
}

/* A missing file is missing whatever the input holds, unless the way there is a link to /proc, or
 * leads to our descriptors. */
static bool is_missing(unsigned long path, long *result) {
  if (is_about_a_process((const char *)path)) return false;
  struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  *result = cx_sys(openat2, AT_FDCWD, path, &how, sizeof how);
  if (*result >= 0) cx_sys(close, *result);
  return *result == -ENOENT || *result == -ENOTDIR;
}

static bool serve_open(struct cx_sealed_files *files, const unsigned long *arg, long *result) {
  enum { ALWAYS_FINE = O_CLOEXEC | O_NOCTTY | O_NOFOLLOW | O_NONBLOCK | LARGE_FILE };
  int flags = (int)arg[2], kind = CX_FD_CLOSED;
  if ((int)arg[0] != AT_FDCWD) return false;
  if (!(flags & ~ALWAYS_FINE) && is_input(files, arg[1]))
    kind = CX_FD_INPUT;
  else if ((flags & ~(ALWAYS_FINE | O_CREAT | O_TRUNC | O_APPEND)) == O_WRONLY &&
           cx_equal((const char *)arg[1], "/dev/null"))
    kind = CX_FD_NULL;
  else
    return !(flags & ~(ALWAYS_FINE | O_DIRECTORY)) && is_missing(arg[1], result);
  while (cx_sealed_fd(files, *result)) ++*result;
  if (*result == CX_SEALED_FDS) return false;
  files->fds[*result] =
      (struct cx_sealed_fd){kind, flags & O_CLOEXEC ? FD_CLOEXEC : 0,
                            (flags & ~(O_CLOEXEC | O_NOCTTY | O_CREAT | O_TRUNC)) | LARGE_FILE, 0};
  return true;
}

static blkcnt_t blocks_of(const struct cx_sealed_input *input) {
  return (blkcnt_t)(cx_page_up(input->size) / 512);
}

static bool describe_input(const struct cx_sealed_input *input, unsigned long to) {
  struct stat *info = (struct stat *)to;
  *info = input->file;
  info->st_size = (off_t)input->size;
  info->st_blocks = blocks_of(input);
  return true;
}

static bool serve_fstat(struct cx_sealed_files *files, unsigned long number, unsigned long to) {
  const struct cx_sealed_fd *fd = cx_sealed_fd(files, number);
  if (!fd || fd->kind == CX_FD_OTHER) return false;
  if (fd->kind == CX_FD_INPUT) return describe_input(files->input, to);
  if (fd->kind != CX_FD_NULL) return !files->output.size && cx_sys(fstat, number, to) == 0;
  *(struct stat *)to = files->null_device;
  return true;
}

static bool serve_fstatat(struct cx_sealed_files *files, const unsigned long *arg, long *result) {
  int flags = (int)arg[3];
  if ((int)arg[0] != AT_FDCWD)
    return flags == AT_EMPTY_PATH && !*(const char *)arg[1] && serve_fstat(files, arg[0], arg[2]);
  if (flags & ~AT_SYMLINK_NOFOLLOW) return false;
  return is_input(files, arg[1]) ? describe_input(files->input, arg[2])
                                 : is_missing(arg[1], result);
}

/* The kernel describes the file that stands for the input, and only its size is wrong. */
static bool serve_statx(struct cx_sealed_files *files, const unsigned long *arg, long *result) {
  const struct cx_sealed_input *input = files->input;
  const struct cx_sealed_fd *fd = cx_sealed_fd(files, arg[0]);
  int flags = (int)arg[2];
  bool is_open =
      fd && fd->kind == CX_FD_INPUT && flags & AT_EMPTY_PATH && arg[1] && !*(const char *)arg[1];
  if (!is_open && ((int)arg[0] != AT_FDCWD || !is_input(files, arg[1]))) return false;
  *result = input->path ? cx_sys(statx, AT_FDCWD, input->path, flags, arg[3], arg[4])
                        : cx_sys(statx, 0, "", flags, arg[3], arg[4]);
  if (*result < 0) return false;
  struct statx *info = (struct statx *)arg[4];
  info->stx_size = input->size;
  info->stx_blocks = blocks_of(input);
  return true;
}

static bool serve_access(const struct cx_sealed_files *files, unsigned long path, int mode,
                         long *result) {
  return !(mode & ~R_OK) && (is_input(files, path) || is_missing(path, result));
}

static bool read_input(const struct cx_sealed_input *input, const unsigned long *arg, off_t offset,
                       long *result) {
  if (offset < 0 || offset > FAR || arg[1] >= CX_USER_END || arg[2] > CX_USER_END - arg[1])
    return false;
  if ((size_t)offset < input->size) *result = (long)CX_MIN(arg[2], input->size - offset);
  cx_copy((void *)arg[1], input->data + offset, *result);
  return true;
}

static bool seek(struct cx_sealed_fd *fd, size_t size, const unsigned long *arg, long *result) {
  off_t distance = (off_t)arg[1];
  unsigned whence = arg[2];
  if (whence > SEEK_END || distance > FAR || distance < -FAR) return false;
  *result = distance + (whence == SEEK_SET ? 0 : whence == SEEK_CUR ? fd->offset : (off_t)size);
  fd->offset = *result;
  return *result >= 0 && *result <= UINT32_MAX; /* file systems differ in what they allow beyond */
}

static bool serve_input(const struct cx_sealed_input *input, struct cx_sealed_fd *fd,
                        const struct cx_call *call, long *result) {
  switch (call->number) {
  case SYS_read:
    if (!read_input(input, call->arg, fd->offset, result)) return false;
    fd->offset += *result;
    return true;
  case SYS_pread64: return read_input(input, call->arg, (off_t)call->arg[3], result);
  case SYS_lseek: return seek(fd, input->size, call->arg, result);
  case SYS_fadvise64:
    return (long)call->arg[2] >= 0 && (unsigned)call->arg[3] <= POSIX_FADV_NOREUSE;
  default: return false;
  }
}

static bool serve_fcntl(struct cx_sealed_fd *fd, const unsigned long *arg, long *result) {
  int command = (int)arg[1];
  if (command == F_SETFD) fd->fd_flags = (int)arg[2] & FD_CLOEXEC;
  if (command == F_GETFD) *result = fd->fd_flags;
  if (command == F_GETFL) *result = fd->status_flags;
  return command == F_SETFD || command == F_GETFD || command == F_GETFL;
}

static bool write_pieces(struct cx_sealed_files *files, const struct cx_sealed_fd *fd,
                         const struct iovec *pieces, size_t count, long *result) {
  if ((fd->kind != CX_FD_NULL && fd->kind != CX_FD_OUTPUT) || count > UIO_MAXIOV) return false;
  for (const struct iovec *piece = pieces; piece < pieces + count; piece++) {
    if (piece->iov_len >= CX_GIB - *result ||
        (fd->kind == CX_FD_OUTPUT &&
         !cx_output_hold(&files->output, (int)(fd - files->fds), piece->iov_base, piece->iov_len)))
      return false;
    *result += (long)piece->iov_len;
  }
  return true;
}

static bool serve_fd(struct cx_sealed_files *files, struct cx_sealed_fd *fd,
                     const struct cx_call *call, long *result) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_close: { /* closing anything else may be seen at its other end */
    bool unseen = fd->kind != CX_FD_OTHER;
    fd->kind = CX_FD_CLOSED;
    return unseen;
  }
  case SYS_fcntl: return serve_fcntl(fd, arg, result);
  case SYS_ioctl: *result = -ENOTTY; return fd->kind != CX_FD_OTHER && cx_is_terminal_query(arg[1]);
  case SYS_write:
    return write_pieces(files, fd, &(struct iovec){(void *)arg[1], arg[2]}, 1, result);
  case SYS_writev: return write_pieces(files, fd, (const struct iovec *)arg[1], arg[2], result);
  case SYS_fadvise64:
  case SYS_lseek:
  case SYS_pread64:
  case SYS_read:
    if (fd->kind == CX_FD_INPUT) return serve_input(files->input, fd, call, result);
    if (fd->kind != CX_FD_READABLE)
      return fd->kind == CX_FD_NULL && call->number == SYS_lseek && (unsigned)arg[2] <= SEEK_END;
    *result = cx_make_call(call); /* the restore rewinds it */
    return true;
  default: return false;
  }
}

bool cx_sealed_files_serve(struct cx_sealed_files *files, const struct cx_call *call,
                           long *result) {
  const unsigned long *arg = call->arg;
  *result = 0;
  switch (call->number) {
  case SYS_openat: return serve_open(files, arg, result);
  case SYS_newfstatat: return serve_fstatat(files, arg, result);
  case SYS_fstat: return serve_fstat(files, arg[0], arg[1]);
  case SYS_statx: return serve_statx(files, arg, result);
  case SYS_access: return serve_access(files, arg[0], (int)arg[1], result);
  case SYS_faccessat2:
    return (int)arg[0] == AT_FDCWD && !((int)arg[3] & ~AT_EACCESS) &&
           serve_access(files, arg[1], (int)arg[2], result);
  default:
    return cx_sealed_fd(files, arg[0]) &&
           serve_fd(files, cx_sealed_fd(files, arg[0]), call, result);
  }
}
