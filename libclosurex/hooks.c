/* Serves system calls inside the runner, where that is quicker than the kernel and the keeper.
 *
 * A hook only saves time. A call that misses it, or that it declines, goes to the kernel from an
 * address that the watch does not exempt, and so reaches the keeper. */
#include "libclosurex/hooks.h"
#include "libclosurex/fds.h"
#include "libclosurex/mappings.h"
#include "libclosurex/sealed/sealed.h"
#include "libclosurex/watch.h"

/* Files such as /proc/self/comm change the process with no call that the watch reports. */
static bool open_for_writing(const struct cx_call *call, long *result) {
  const char *path = (const char *)call->arg[1];
  if (((int)call->arg[2] & O_ACCMODE) == O_RDONLY) return false;
  *result = cx_make_call(call);
  if (*result >= 0 && cx_after(path, "/proc/") && !cx_find(path, "/fd/")) cx_spoil(SYS_openat);
  return true;
}

bool cx_hook_serve(const struct cx_call *call, long *result) {
  switch (call->number) {
  case SYS_openat: return open_for_writing(call, result);
  case SYS_write:
    *result = (long)call->arg[2];
    return call->arg[2] < CX_GIB && cx_fds_is_null((int)call->arg[0]);
  case SYS_brk:
  case SYS_madvise:
  case SYS_mmap:
  case SYS_mprotect:
  case SYS_mremap:
  case SYS_munmap: return cx_mappings_serve(call, result);
  case SYS_close:
    if (!cx_fds_find(call->arg[0])) return false;
    break;
  case SYS_alarm:
  case SYS_chdir:
  case SYS_fchdir:
  case SYS_rt_sigaction:
  case SYS_setitimer:
  case SYS_umask: break;
  default: return false;
  }
  cx_watch_note(call);
  *result = cx_make_call(call);
  return true;
}

bool cx_hook(struct cx_call *call) {
  struct cx_state *state = cx_state();
  long result = 0;
  if (call->number == SYS_getpid || call->number == SYS_gettid) state->asked_for_pid = true;
  if (!state->running || state->generation != state->shared->generation) return false;
  if (state->is_sealed)
    result = cx_sealed_serve(call);
  else if (!cx_hook_serve(call, &result))
    return false;
  call->number = result;
  return true;
}
