/* See files.h. */
#include "libclosurex/emulate/files.h"
#include "libclosurex/emulate/copies.h"
#include "libclosurex/emulate/drafts.h"
#include "libclosurex/emulate/early-input.h"

#define EACH_NUMBER(number, set)                                                                   \
  for (uint32_t left_ = (set), (number) = 0; left_ && ((number) = __builtin_ctz(left_), true);     \
       left_ &= left_ - 1)

const struct cx_input *cx_files_input(void) { return cx_files()->input; }

long cx_files_open_input(void) {
  const char *path = cx_files_input()->path;
  return path ? cx_open(path, O_RDONLY) : cx_sys(dup, 0);
}

/* ---- Inherited descriptors ---- */

/* A timer's signal would interrupt a write to a full pipe, and we could not show that. */
static struct cx_verdict on_file(struct cx_fd *fd, const struct cx_call *call) {
  if (call->number == SYS_fcntl || call->effects & CX_EDITS_FD) return cx_serve_flags(fd, call);
  return cx_pass_if(fd->type != S_IFIFO ||
                    (!(call->effects & CX_READS_FD) && !cx_noted(CX_NOTE_TIMERS)));
}

static struct cx_verdict on_other(struct cx_fd *fd, const struct cx_call *call) {
  return call->number == SYS_fcntl ? cx_serve_flags(fd, call) : CX_REFUSED;
}

static const struct cx_file_ops inherited_file = {.on_call = on_file},
                                other = {.on_call = on_other};

static bool has_ops(unsigned long number, const struct cx_file_ops *ops) {
  return cx_fd_place(number) && cx_fd_place(number)->now.ops == ops;
}

bool cx_files_is_input(unsigned long number) { return has_ops(number, &cx_input_ops); }

bool cx_files_is_real(unsigned long number) {
  return has_ops(number, &cx_real_ops) || has_ops(number, &inherited_file);
}

/* ---- A run ---- */

struct cx_verdict cx_files_serve(const struct cx_call *call) {
  int folder = AT_FDCWD;
  long number = cx_call_fd(call);
  const char *path = (const char *)cx_call_path(call, &folder);
  if (call->number == SYS_memfd_create) return cx_make_memory_file(call);
  if (number >= 0 && number < CX_SEALED_FDS) {
    cx_files()->touched |= 1U << number;
    return cx_fd_serve(number, call);
  }
  return path && folder == AT_FDCWD ? cx_paths_serve(call, path) : CX_REFUSED;
}

bool cx_files_prepare(void) {
  struct cx_files *files = CX_CREATE(files);
  struct stat proc = {0};
  if (!files || cx_stat("/proc/self", &proc) < 0) return false;
  files->proc_device = proc.st_dev;
  bool has_null =
      cx_sys(stat, "/dev/null", &files->null_device) == 0 && S_ISCHR(files->null_device.st_mode);
  CX_EACH_FD(fd) {
    bool is_plain = fd->type == S_IFREG ? fd->age == CX_GIVEN || !cx_fd_is_writable(fd) ||
                                              cx_state()->rollback || cx_has_daemon()
                                        : fd->type == S_IFIFO && fd->age == CX_GIVEN;
    fd->saved.ops = fd->is_null_device && has_null ? &cx_null_ops
                    : is_plain                     ? &inherited_file
                                                   : &other;
    fd->now = fd->saved;
  }
  cx_copies_prepare();
  return cx_limit(RLIMIT_NOFILE) >= 2UL * CX_SEALED_FDS &&
         cx_state()->hidden_fds.start >= 2UL * CX_SEALED_FDS;
}

void cx_files_begin(const struct cx_input *input) {
  struct cx_files *files = cx_files();
  const struct cx_early_input *early = cx_early_input();
  EACH_NUMBER(number, files->touched) cx_fd_place(number)->now = cx_fd_place(number)->saved;
  files->touched = files->real = files->opened_count = 0;
  files->input = input;
  if (early) {
    files->touched = 1U << early->number;
    cx_fd_place(early->number)->now =
        (struct cx_file){&cx_input_ops, early->fd_flags, early->status_flags, .is_new = true};
  }
  if (input->path || input->has_no_file) return;
  cx_fd_place(0)->now.ops = &cx_input_ops;
  cx_fd_place(0)->now.offset = 0;
}

static long make_fd_real(struct cx_fd *fd, int number) {
  const struct cx_file *now = &fd->now;
  bool has_own_flags = now->is_new || now->fd_flags != fd->saved.fd_flags;
  if (fd->is_open && (!now->ops || has_own_flags)) cx_fd_note_replaced(fd);
  if (!now->ops) {
    if (fd->is_open) cx_sys(close, number);
    return 0;
  }
  bool is_real = cx_files()->real >> number & 1;
  long result =
      now->is_new && !is_real ? cx_move_fd(now->ops->make_real(fd), number, false) : number;
  if (has_own_flags && !is_real) cx_sys(fcntl, number, F_SETFD, now->fd_flags);
  if ((now->is_new || now->ops == &cx_input_ops) && now->offset)
    cx_sys(lseek, number, now->offset, SEEK_SET);
  return result;
}

bool cx_files_make_real(void) {
  cx_copies_forget();
  bool is_done = cx_drafts_make_real();
  EACH_NUMBER(number, cx_files()->touched)
  is_done = is_done && make_fd_real(cx_fd_place(number), (int)number) >= 0;
  cx_drafts_drop();
  return is_done;
}

void cx_files_end(void) {
  cx_drafts_end();
  EACH_NUMBER(number, cx_files()->real) cx_sys(close, number);
}
