/* The calls that this CPU lacks, made with those that it has. Any that is not here fails with
 * ENOSYS, which test_aarch64.py checks that no code of ours would meet. */
#include <errno.h>
#include <fcntl.h>
#include <sys/time.h>
#include <time.h>

#include "libclosurex/arch/cpu.h"

typedef long maker(const struct cx_call *call);

/* cx_program_call() for a call that the CPU has. */
__attribute__((visibility("hidden"))) maker cx_gated_call;

enum { MILLION = 1000000 };

#define HERE ((unsigned long)AT_FDCWD)
#define MAKE(name, ...) make(&(struct cx_call){.number = SYS_##name, {__VA_ARGS__}})

static long own_call(const struct cx_call *call) {
  const long *arg = (const long *)call->arg;
  return cx_syscall(call->number, arg[0], arg[1], arg[2], arg[3], arg[4], arg[5]);
}

static long make_poll(const unsigned long *arg, maker *make) {
  int millis = (int)arg[2];
  struct timespec limit = {millis / 1000, millis % 1000 * (long)MILLION};
  return MAKE(ppoll, arg[0], arg[1], millis < 0 ? 0 : (uintptr_t)&limit);
}

static long make_select(const unsigned long *arg, maker *make) {
  struct timeval *given = (struct timeval *)arg[4];
  if (!given) return MAKE(pselect6, arg[0], arg[1], arg[2], arg[3]);
  struct timespec limit = {given->tv_sec + given->tv_usec / MILLION,
                           given->tv_usec % MILLION * 1000};
  long result = MAKE(pselect6, arg[0], arg[1], arg[2], arg[3], (uintptr_t)&limit);
  if (result != -EINVAL) *given = (struct timeval){limit.tv_sec, limit.tv_nsec / 1000};
  return result;
}

static long make_dup2(int from, int to, maker *make) {
  if (from != to) return MAKE(dup3, from, to);
  return MAKE(fcntl, from, F_GETFD) < 0 ? -EBADF : to;
}

static long make_time(time_t *seconds, maker *make) {
  struct timespec now = {0};
  long result = MAKE(clock_gettime, CLOCK_REALTIME_COARSE, (uintptr_t)&now);
  if (seconds) *seconds = now.tv_sec;
  return result ?: now.tv_sec;
}

long cx_make_successor(const struct cx_call *call, maker *make) {
  const unsigned long *arg = call->arg;
  if (!make) make = own_call;
  switch (call->number) {
  case SYS_access: return MAKE(faccessat, HERE, arg[0], arg[1]);
  case SYS_chmod: return MAKE(fchmodat, HERE, arg[0], arg[1]);
  case SYS_dup2: return make_dup2((int)arg[0], (int)arg[1], make);
  case SYS_epoll_wait: return MAKE(epoll_pwait, arg[0], arg[1], arg[2], arg[3]);
  case SYS_link: return MAKE(linkat, HERE, arg[0], HERE, arg[1]);
  case SYS_lstat: return MAKE(newfstatat, HERE, arg[0], arg[1], AT_SYMLINK_NOFOLLOW);
  case SYS_mkdir: return MAKE(mkdirat, HERE, arg[0], arg[1]);
  case SYS_open: return MAKE(openat, HERE, arg[0], arg[1], arg[2]);
  case SYS_pause: return MAKE(ppoll, 0);
  case SYS_pipe: return MAKE(pipe2, arg[0]);
  case SYS_poll: return make_poll(arg, make);
  case SYS_readlink: return MAKE(readlinkat, HERE, arg[0], arg[1], arg[2]);
  case SYS_rename: return MAKE(renameat, HERE, arg[0], HERE, arg[1]);
  case SYS_rmdir: return MAKE(unlinkat, HERE, arg[0], AT_REMOVEDIR);
  case SYS_select: return make_select(arg, make);
  case SYS_stat: return MAKE(newfstatat, HERE, arg[0], arg[1]);
  case SYS_symlink: return MAKE(symlinkat, arg[0], HERE, arg[1]);
  case SYS_time: return make_time((time_t *)arg[0], make);
  case SYS_unlink: return MAKE(unlinkat, HERE, arg[0]);
  default: return -ENOSYS;
  }
}

long cx_program_call(const struct cx_call *call) {
  return cx_lacks_call(call->number) ? cx_make_successor(call, cx_gated_call) : cx_gated_call(call);
}
