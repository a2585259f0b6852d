/* The operating system: Linux.
 *
 * This library runs inside someone else's process, at moments when that process's memory may be
 * corrupt. So it never calls libc and never sets errno: system calls go through cx_sys(), return
 * -errno on failure, and pass the watch (filter.c) by their instruction pointer. */
#ifndef LIBCLOSUREX_BASE_OS_H
#define LIBCLOSUREX_BASE_OS_H

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>

#include "libclosurex/arch/cpu.h"

#define CX_COUNT(array) (sizeof(array) / sizeof *(array))
/* These two evaluate an argument twice. */
#define CX_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CX_MAX(a, b) ((a) > (b) ? (a) : (b))
#define CX_MIB (1UL << 20)
#define CX_GIB (1UL << 30)
#define CX_READ_WRITE (PROT_READ | PROT_WRITE)
#define CX_ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS)
#define CX_SIGNAL_BIT(number) (1UL << ((number)-1))

/* What older headers lack. */
#define CX_SET_FILE_FLAGS 0x40086602U
#define CX_TCGETS_2 0x802c542aU
enum { CX_INSTALL_GUARD = 102 };  /* for madvise; from glibc 2.42, on each thread's stack */
enum { CX_KEEP_OLD_MAPPING = 4 }; /* for mremap */
enum { CX_HAS_RESTORER = 0x04000000, CX_POPULATE_READ = 22, CX_POPULATE_WRITE = 23 };
enum { CX_SET_DISPATCH = 59, CX_DISPATCH_OFF = 0, CX_DISPATCH_ON = 1, CX_FROM_DISPATCH = 2 };

/* cx_sys(close, fd): the named system call, with up to six arguments. */
#define cx_sys(...) CX_SYS_PADDED(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define CX_SYS_PADDED(name, a, b, c, d, e, f, ...)                                                 \
  cx_any_syscall(SYS_##name, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

struct cx_range {
  uintptr_t start, end;
};

/* The kernel's struct sigaction, which is not libc's. */
struct cx_action {
  uintptr_t handler;
  unsigned long flags;
  void (*restorer)(void);
  uint64_t mask;
};

/* Makes the call ourselves, past the watch. */
long cx_make_call(const struct cx_call *call);
_Noreturn void cx_exit_now(int status);
/* /proc, held open in case the program changes its root; or -1. */
extern int cx_proc_folder;
/* For a call that ends in "at": the folder to start from, with *path made relative to it. */
int cx_folder_of(const char **path);
long cx_stat(const char *path, struct stat *info);
/* Whether the path lies in a folder such as /etc, whose files seldom change. */
bool cx_belongs_to_system(const char *path);
/* Ends the text with a NUL. */
void cx_read_link(const char *path, char *text, size_t size);
/* The same, for what /proc says that a descriptor leads to. */
void cx_read_fd_link(int fd, char *text, size_t size);
long cx_open(const char *path, int flags);
/* Gives the new descriptor `made`, which may be -errno, this number instead. Returns it or -errno.
 */
long cx_move_fd(long made, int number, bool closes_on_exec);
/* The events that hold within `millis`, of those asked for and those that poll always gives. */
short cx_poll_one(long fd, short events, int millis);
/* By its open file "stat" in /proc: whether a task is running or has been woken. Its file "syscall"
 * still shows it as blocked while another CPU has yet to take it up. */
bool cx_is_runnable(long stat_file);
/* Reads a small file and ends it with a NUL. Returns its length or -errno. */
long cx_read_file(const char *path, char *buffer, size_t size);
/* Calls visit() on each line, without its newline. Returns 0 or -errno. */
long cx_each_line(const char *path, void (*visit)(const char *line, void *context), void *context);
/* The number after `key` in /proc/PID/status, or `otherwise`. The pid 0 is the caller's. */
long cx_status_number(pid_t pid, const char *key, long otherwise);
/* Calls visit() on each number in a /proc/PID/fd or task folder. Returns 0 or -errno. */
long cx_each_fd(const char *folder, void (*visit)(int fd, void *context), void *context);
bool cx_write_all(int fd, const void *data, size_t size);
void cx_set_action(int signal, const struct cx_action *action);
struct cx_action cx_get_action(int signal);
/* Sets the signal mask and returns the old one. */
uint64_t cx_set_mask(uint64_t mask);
/* Takes one pending signal of the set, waiting for up to `micros`. Returns it, or -errno. */
long cx_take_signal(uint64_t set, long micros);
void cx_sleep(long micros);
/* Forks a process of this name, in a session of its own and with all signals blocked, that is not
 * the caller's child. Returns its pid, 0 in it, or -errno. */
long cx_fork_detached(const char *name);
void cx_close_all_but(const int *kept, size_t count);
rlim_t cx_limit(int resource);
/* A clock in microseconds. It makes a system call, so the vDSO stays untouched. */
int64_t cx_clock(clockid_t clock);

/* The clock of a process's CPU time, or of a thread's. */
static inline clockid_t cx_cpu_clock(pid_t id, bool is_thread) {
  return (clockid_t)(~(unsigned)id << 3 | (is_thread ? 6 : 2));
}

/* Asks the kernel, which takes what lies there for a path. */
static inline bool cx_is_readable(uintptr_t address) {
  return cx_sys(faccessat, -1, address, 0) != -EFAULT;
}

static inline uint64_t *cx_frame_mask(const ucontext_t *frame) {
  return (uint64_t *)&frame->uc_sigmask;
}

static inline bool cx_failed(long result) { return (unsigned long)result > -4096UL; }
static inline uintptr_t cx_page_down(uintptr_t address) { return address & ~(CX_PAGE - 1); }
static inline uintptr_t cx_page_up(uintptr_t address) {
  return cx_page_down(address + CX_PAGE - 1);
}

static inline bool cx_overlap(struct cx_range a, struct cx_range b) {
  return a.start < b.end && b.start < a.end;
}

static inline bool cx_within(struct cx_range inner, struct cx_range outer) {
  return outer.start <= inner.start && inner.end <= outer.end;
}

static inline struct cx_range cx_intersect(struct cx_range a, struct cx_range b) {
  return (struct cx_range){CX_MAX(a.start, b.start), CX_MIN(a.end, b.end)};
}

/* Widens `hull`, which may be empty, to cover `range`. */
static inline void cx_extend(struct cx_range *hull, struct cx_range range) {
  if (hull->start == hull->end) *hull = range;
  *hull = (struct cx_range){CX_MIN(hull->start, range.start), CX_MAX(hull->end, range.end)};
}

static inline size_t cx_size(struct cx_range range) { return range.end - range.start; }

static inline bool cx_is_random_device(const struct stat *file) {
  enum { RANDOM = 0x108, URANDOM };
  return S_ISCHR(file->st_mode) && (file->st_rdev == RANDOM || file->st_rdev == URANDOM);
}

static inline bool cx_same_file(const struct stat *a, const struct stat *b) {
  return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

#endif
