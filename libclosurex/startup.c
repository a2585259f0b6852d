/* Traces start-up with syscall user dispatch (Linux 5.11): each call becomes a SIGSYS. The handler
 * makes the safe ones itself. At the first other one it freezes the program just before the
 * instruction, so every run begins by making that call. */
#include <linux/audit.h>
#include <linux/futex.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "libclosurex/calls.h"
#include "libclosurex/channels/channels.h"
#include "libclosurex/fds.h"
#include "libclosurex/freeze.h"
#include "libclosurex/held-output.h"
#include "libclosurex/mappings.h"
#include "libclosurex/pagemap.h"
#include "libclosurex/regions.h"
#include "libclosurex/seed/seed.h"
#include "libclosurex/startup-files.h"
#include "libclosurex/startup.h"

enum { MAX_OWN_FD = 64, AMPLE_SIGNAL_STACK = 16384 };

struct cx_startup {
  unsigned calls, call_limit;
  const char *why;
  bool used_randomness;
  uint64_t own_fds; /* opened during start-up */
  /* Those of them that a runner must not inherit, and the call that opened the first. */
  uint64_t passing_fds;
  unsigned passing_since;

  struct cx_startup_files files;
  struct cx_held_output output;
};

static bool is_own(const struct cx_startup *startup, unsigned long fd) {
  return (unsigned)fd < MAX_OWN_FD && startup->own_fds >> (unsigned)fd & 1;
}

static bool is_standard_output(unsigned long fd) { return (int)fd == 1 || (int)fd == 2; }

static bool admit(struct cx_startup *startup, int folder, unsigned long path) {
  return folder == AT_FDCWD &&
         cx_startup_files_admit(&startup->files, (const char *)path, startup->calls);
}

/* gnulib and pthread_getattr_np() find the stack there. Every forked run would read the same. */
static bool lists_mappings(unsigned long path) {
  return cx_sys(access, path, F_OK) == 0 && cx_equal((const char *)path, "/proc/self/maps");
}

static bool admit_open(struct cx_startup *startup, int folder, unsigned long path, int flags) {
  return !(flags & (O_ACCMODE | O_CREAT | O_TRUNC)) &&
         (admit(startup, folder, path) || lists_mappings(path));
}

static struct stat describe_standard(unsigned long fd) {
  struct stat info = {0};
  if ((unsigned)fd <= 2) cx_sys(fstat, fd, &info);
  return info;
}

static bool may_describe(const struct cx_startup *startup, unsigned long fd) {
  struct stat info = describe_standard(fd);
  return is_own(startup, fd) || is_standard_output(fd) || cx_is_null_device(&info);
}

/* Interpreters probe their standard streams so. The null device and pipes have no offset. */
static bool may_seek(const struct cx_startup *startup, unsigned long fd) {
  struct stat info = describe_standard(fd);
  return is_own(startup, fd) || cx_is_null_device(&info) || S_ISFIFO(info.st_mode);
}

/* fstat() in its *at() spelling. */
static bool admit_stat(struct cx_startup *startup, const unsigned long *arg, unsigned long flags) {
  if ((int)arg[0] == AT_FDCWD) return !(flags & AT_EMPTY_PATH) && admit(startup, AT_FDCWD, arg[1]);
  return flags & AT_EMPTY_PATH && (!arg[1] || !*(const char *)arg[1]) &&
         may_describe(startup, arg[0]);
}

/* A file is no terminal whatever it holds, so this may be asked of the input too. */
static bool may_ask_if_terminal(const struct cx_startup *startup, unsigned long fd) {
  return may_describe(startup, fd) || S_ISREG(describe_standard(fd).st_mode);
}

/* Before it looks up a user, glibc tries nscd. No socket is admitted, so the call will fail. */
static bool admit_connect(struct cx_startup *startup, const unsigned long *arg) {
  const struct sockaddr_un *address = (const struct sockaddr_un *)arg[1];
  return is_own(startup, arg[0]) && (socklen_t)arg[2] == sizeof *address &&
         admit(startup, AT_FDCWD, (uintptr_t)address->sun_path) && address->sun_family == AF_UNIX &&
         cx_equal(address->sun_path, "/var/run/nscd/socket");
}

static bool is_safe_mmap(const struct cx_startup *startup, const unsigned long *arg) {
  int type = (int)arg[3] & MAP_TYPE;
  if (arg[3] & (MAP_HUGETLB | MAP_LOCKED | MAP_GROWSDOWN)) return false;
  if (arg[3] & MAP_ANONYMOUS) return type == MAP_PRIVATE;
  return is_own(startup, arg[4]); /* which is read-only, so even a shared mapping changes nothing */
}

static bool is_safe(struct cx_startup *startup, const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_brk:
  case SYS_getcwd:
  case SYS_getegid:
  case SYS_geteuid:
  case SYS_getgid:
  case SYS_getgroups:
  case SYS_getresgid:
  case SYS_getresuid:
  case SYS_getrlimit:
  case SYS_getuid:
  case SYS_mprotect:
  case SYS_mremap:
  case SYS_munmap:
  case SYS_sysinfo:
  case SYS_umask:
  case SYS_uname: return true;
  case SYS_sched_getaffinity: return !arg[0] || (pid_t)arg[0] == cx_sys(gettid);
  case SYS_prlimit64: return !arg[0] && !arg[2];
  case SYS_futex: return (arg[1] & 0xff) == FUTEX_WAKE_PRIVATE;
  case SYS_rt_sigaction: return (int)arg[0] != SIGSYS;
  case SYS_mmap: return is_safe_mmap(startup, arg);
  case SYS_madvise: return cx_is_harmless_advice(arg[2]) || arg[2] == MADV_DONTNEED;
  case SYS_getrandom: /* malloc asks for one word, to catch double frees with */
    startup->used_randomness |= arg[1] != sizeof(long) || arg[2] != GRND_NONBLOCK;
    return true;
  case SYS_open: return admit_open(startup, AT_FDCWD, arg[0], (int)arg[1]);
  case SYS_openat: return admit_open(startup, (int)arg[0], arg[1], (int)arg[2]);
  case SYS_socket:
    return (int)arg[0] == AF_UNIX && (int)arg[1] == (SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK);
  case SYS_connect: return admit_connect(startup, arg);
  case SYS_access:
  case SYS_lstat:
  case SYS_readlink:
  case SYS_stat: return admit(startup, AT_FDCWD, arg[0]);
  case SYS_faccessat:
  case SYS_faccessat2: return admit(startup, (int)arg[0], arg[1]);
  case SYS_newfstatat: return admit_stat(startup, arg, arg[3]);
  case SYS_statx: return admit_stat(startup, arg, arg[2]);
  case SYS_fstat: return may_describe(startup, arg[0]);
  case SYS_lseek: return may_seek(startup, arg[0]);
  case SYS_ioctl: return cx_is_terminal_query(arg[1]) && may_ask_if_terminal(startup, arg[0]);
  case SYS_fcntl:
    if (arg[1] == F_SETFD) return is_own(startup, arg[0]);
    return (arg[1] == F_GETFD || arg[1] == F_GETFL) && !cx_fds_is_hidden((long)arg[0]);
  case SYS_close:
  case SYS_fadvise64:
  case SYS_getdents64:
  case SYS_pread64:
  case SYS_read:
  case SYS_readv: return is_own(startup, arg[0]);
  default: return false;
  }
}

/* Output is held back, and written at the start of each run. */
static bool hold_output(struct cx_startup *startup, const unsigned long *arg) {
  long flags = cx_sys(fcntl, arg[0], F_GETFL);
  return is_standard_output(arg[0]) && flags >= 0 && (flags & O_ACCMODE) != O_RDONLY &&
         arg[2] < CX_GIB &&
         cx_sys(msync, cx_page_down(arg[1]), arg[1] % CX_PAGE + arg[2], MS_ASYNC) == 0 &&
         cx_output_hold(&startup->output, (int)arg[0], (const void *)arg[1], arg[2]);
}

/* Returning from the handler sets the mask from the frame, so the change is made there. */
static bool change_mask(const unsigned long *arg, ucontext_t *frame) {
  uint64_t *mask = (uint64_t *)&frame->uc_sigmask, old = *mask, wanted = old;
  if (arg[3] != sizeof old || (arg[1] && arg[0] > SIG_SETMASK)) return false;
  if (arg[1]) {
    uint64_t set = *(const uint64_t *)arg[1];
    wanted = arg[0] == SIG_BLOCK ? old | set : arg[0] == SIG_UNBLOCK ? old & ~set : set;
  }
  if (wanted & CX_SIGNAL_BIT(SIGSYS)) return false;
  *mask = wanted & ~(CX_SIGNAL_BIT(SIGKILL) | CX_SIGNAL_BIT(SIGSTOP));
  if (arg[2]) *(uint64_t *)arg[2] = old;
  return true;
}

/* The signal stack is ours for now, so the program's is only written down. */
static bool change_signal_stack(const unsigned long *arg, const ucontext_t *frame) {
  stack_t *stack = cx_freeze_program_stack(), old = *stack;
  const stack_t *wanted = (const stack_t *)arg[0];
  if (frame->uc_mcontext.gregs[REG_RSP] - (uintptr_t)old.ss_sp <= old.ss_size ||
      (wanted && (wanted->ss_flags || wanted->ss_size < AMPLE_SIGNAL_STACK)))
    return false;
  if (wanted) *stack = (stack_t){.ss_sp = wanted->ss_sp, .ss_size = wanted->ss_size};
  if (arg[1]) *(stack_t *)arg[1] = old;
  return true;
}

static bool serve(struct cx_startup *startup, const struct cx_call *call, ucontext_t *frame,
                  long *result) {
  if (call->number == SYS_rt_sigprocmask) return change_mask(call->arg, frame);
  if (call->number == SYS_sigaltstack) return change_signal_stack(call->arg, frame);
  if (cx_channels_serve(call, result)) return true;
  if (call->number == SYS_write) {
    *result = (long)call->arg[2];
    return hold_output(startup, call->arg);
  }
  if (!is_safe(startup, call)) return false;
  *result = cx_make_call(call);
  if (call->number == SYS_close) startup->own_fds &= ~(1UL << (unsigned)call->arg[0]);
  startup->passing_fds &= startup->own_fds;
  bool is_socket = call->number == SYS_socket;
  if (*result < 0 || (call->number != SYS_open && call->number != SYS_openat && !is_socket))
    return true;
  if (*result >= MAX_OWN_FD || *result <= 2) {
    cx_sys(close, *result);
    return false;
  }
  startup->own_fds |= 1UL << *result;
  if (!startup->passing_fds) startup->passing_since = startup->calls;
  if (is_socket || lists_mappings(call->arg[call->number == SYS_openat]))
    startup->passing_fds |= 1UL << *result;
  return true;
}

static void on_call(int number, siginfo_t *info, void *context) {
  struct cx_state *state = cx_state();
  struct cx_startup *startup = state->startup;
  ucontext_t *frame = context;
  greg_t *r = frame->uc_mcontext.gregs;
  struct cx_call call = {r[REG_RAX],
                         {r[REG_RDI], r[REG_RSI], r[REG_RDX], r[REG_R10], r[REG_R8], r[REG_R9]}};
  /* A handler of the program's is or was on the stack that we lent it, or the signal is not ours.
   */
  if (cx_overlap((struct cx_range){r[REG_RSP], r[REG_RSP] + 1}, state->signal_stack) ||
      !frame->uc_stack.ss_size || info->si_code != CX_FROM_DISPATCH)
    cx_exit_now(number);
  long result = 0;
  bool knocked = r[REG_RIP] == (greg_t)cx_knock_end;
  bool is_native = info->si_arch == AUDIT_ARCH_X86_64;
  if (!knocked && is_native && startup->calls < startup->call_limit &&
      serve(startup, &call, frame, &result)) {
    r[REG_RAX] = result;
    startup->calls++;
    return;
  }
  cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_OFF);
  state->tracing = false;
  if (!knocked) r[REG_RIP] -= CX_SYSCALL_LENGTH;
  if (!knocked && is_native) { /* so that hooks see this call too */
    r[REG_RCX] = r[REG_RIP];
    r[REG_RIP] = (greg_t)cx_gate;
  }
  const char *name = cx_call_name(call.number);
  cx_freeze_at(frame, knocked ? startup->why : name ? name : "an unknown call");
}

bool cx_startup_trace(const struct stat *input, unsigned call_limit, cx_frozen *frozen,
                      struct cx_obstacle *obstacle) {
  struct cx_startup *startup = cx_allocate(sizeof *startup, false);
  uint64_t mask = 0;
  cx_sys(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
  if (mask & CX_SIGNAL_BIT(SIGSYS)) return cx_blocked(obstacle, "the program blocks SIGSYS", 0, "");
  long result = startup ? cx_freeze_arm(on_call, frozen) : -ENOMEM;
  if (result < 0) return cx_blocked(obstacle, "tracing start-up", result, "");
  startup->call_limit = call_limit;
  cx_startup_files_begin(&startup->files, input);
  result = cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_ON, cx_own_calls_start,
                  cx_own_calls_end - cx_own_calls_start);
  if (result < 0) {
    cx_freeze_disarm();
    return cx_blocked(obstacle, "syscall user dispatch (Linux 5.11)", result, "");
  }
  cx_state()->startup = startup;
  cx_state()->tracing = true;
  return true;
}

bool cx_startup_is_tracing(void) { return cx_state()->tracing; }

void cx_startup_stop(const char *why) {
  cx_state()->startup->why = why;
  cx_knock(0);
}

unsigned cx_startup_calls(void) { return cx_state()->startup ? cx_state()->startup->calls : 0; }

bool cx_startup_may_end_here(unsigned *call_limit) {
  const struct cx_startup *startup = cx_state()->startup;
  if (startup->passing_fds) *call_limit = startup->passing_since;
  return !startup->passing_fds;
}

static bool refuse(uintptr_t address, uint64_t bits, void *context) {
  (void)address;
  (void)bits;
  (void)context;
  return false;
}

bool cx_startup_ages(void) {
  const struct cx_startup *startup = cx_state()->startup;
  if (!startup || cx_is_seeded()) return false;
  /* A fork leaves the vDSO's pages unmapped, so if one is there, the program has called it. */
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    if (region->vdso && !cx_pagemap_each(region->range, refuse, NULL)) return true;
  return startup->used_randomness || startup->files.uses_random_device;
}

bool cx_startup_is_current(unsigned *call_limit) {
  const struct cx_startup *startup = cx_state()->startup;
  const struct cx_startup_file *file = startup ? cx_startup_files_changed(&startup->files) : NULL;
  if (file) *call_limit = file->call;
  return !file;
}

void cx_startup_replay_output(void) {
  if (cx_state()->startup) cx_output_write(&cx_state()->startup->output);
}
