/* Stands in for syscall user dispatch, for a traced start-up on a kernel that has none.
 *
 * The origin traces its child with ptrace. It makes each of the program's calls a harmless one, and
 * sends the SIGSYS that the kernel would have sent. It also plays the kernel's part in the prctl
 * that switches dispatch on or off. Our own calls stop too, which is too slow for a sealed run. */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "libclosurex/arch/registers.h"
#include "libclosurex/intercept/intercept.h"

enum { AT_A_CALL = SIGTRAP | 0x80 };

/* ---- In the child ---- */

static void time_a_stop(void) {
  enum { SAMPLES = 8 };
  struct cx_shared *shared = cx_state()->shared;
  int64_t quickest = INT64_MAX, last = cx_clock(CLOCK_THREAD_CPUTIME_ID);
  for (int i = 0; i < SAMPLES; i++) {
    int64_t now = cx_clock(CLOCK_THREAD_CPUTIME_ID);
    quickest = CX_MIN(quickest, now - last);
    last = now;
  }
  shared->tracer.micros_per_call = quickest;
}

long cx_tracer_invite(void) {
  long id = cx_sys(gettid);
  uint64_t mask = cx_set_mask(~CX_SIGNAL_BIT(SIGSYS)); /* the invitation must be the first stop */
  long result = cx_sys(tkill, id, 0);
  if (result == 0 && (result = cx_sys(ptrace, PTRACE_TRACEME)) == 0) cx_sys(tkill, id, SIGSYS);
  cx_set_mask(mask);
  if (result < 0 || (result = cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_ON)) < 0) return result;
  if (!cx_kept_threads()) time_a_stop();
  return 0;
}

/* ---- In the origin ---- */

static bool describe(pid_t task, struct __ptrace_syscall_info *stop) {
  return cx_sys(ptrace, PTRACE_GET_SYSCALL_INFO, task, sizeof *stop, stop) > 0;
}

/* getpid, because every filter lets it through. A foreign call has other numbers. */
static bool disarm(pid_t task, const struct __ptrace_syscall_info *stop) {
  return cx_change_call(task, stop->arch == CX_AUDIT_ARCH ? SYS_getpid : -1) == 0;
}

/* Each of these returns the request with which the task goes on. */
static int at_call(pid_t child, pid_t task) {
  struct __ptrace_syscall_info stop = {0};
  if (!describe(task, &stop)) return PTRACE_KILL;
  if (stop.op != PTRACE_SYSCALL_INFO_ENTRY) return PTRACE_SYSCALL;
  cx_state()->shared->tracer.calls++;
  if (stop.instruction_pointer >= (uintptr_t)cx_own_calls_start &&
      stop.instruction_pointer < (uintptr_t)cx_own_calls_end) {
    if (stop.entry.nr != SYS_prctl || stop.entry.args[0] != CX_SET_DISPATCH) return PTRACE_SYSCALL;
    disarm(task, &stop);
    return stop.entry.args[1] == CX_DISPATCH_OFF ? PTRACE_DETACH : PTRACE_SYSCALL;
  }
  siginfo_t info = {.si_signo = SIGSYS, .si_code = CX_FROM_TRACER};
  info.si_call_addr = (void *)stop.entry.args[0]; /* which the result may overwrite */
  info.si_syscall = (int)stop.entry.nr;
  info.si_arch = stop.arch;
  return disarm(task, &stop) && cx_sys(rt_tgsigqueueinfo, child, task, SIGSYS, &info) == 0
             ? PTRACE_SYSCALL
             : PTRACE_KILL;
}

static int at_signal(pid_t task, int *signal) {
  siginfo_t info = {0};
  struct __ptrace_syscall_info stop;
  cx_sys(ptrace, PTRACE_GETSIGINFO, task, 0, &info);
  if (*signal != SIGSYS || info.si_code != SI_TKILL) return PTRACE_SYSCALL;
  *signal = 0; /* the invitation */
  return cx_sys(ptrace, PTRACE_SETOPTIONS, task, 0, PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL) ==
                     0 &&
                 describe(task, &stop)
             ? PTRACE_SYSCALL
             : PTRACE_DETACH;
}

bool cx_tracer_resume(pid_t child, pid_t task, int status) {
  unsigned long message = 0;
  int signal = WSTOPSIG(status) == AT_A_CALL ? 0 : WSTOPSIG(status);
  if (!WIFSTOPPED(status) || (signal && cx_sys(ptrace, PTRACE_GETEVENTMSG, task, 0, &message) < 0))
    return false;
  int request = signal ? at_signal(task, &signal) : at_call(child, task);
  if (request == PTRACE_KILL)
    cx_sys(kill, child, SIGKILL);
  else
    cx_sys(ptrace, request, task, 0, signal);
  return true;
}
