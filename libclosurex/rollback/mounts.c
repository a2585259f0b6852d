/* The journal's paths must mean the same files to a run as to whoever undoes it. */
#include <linux/mount.h>
#include <linux/sched.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/rollback/notes.h"

#define PROPAGATION (MS_SHARED | MS_PRIVATE | MS_SLAVE | MS_UNBINDABLE)

static bool has_own_mounts(const struct cx_call *call) {
  char link[48];
  struct stat mounts = {0};
  cx_format(link, call->reported ? "/proc/%d/ns/mnt" : "/proc/self/ns/mnt", call->reported);
  return cx_stat(link, &mounts) == 0 && !cx_same_file(&mounts, &cx_rollback()->mounts);
}

static bool holds_no_old_file(const struct cx_call *call) {
  static const char types[][8] = {"devpts", "mqueue", "proc", "sysfs", "tmpfs"};
  char type[16] = "";
  cx_call_read_text(call, type, call->arg[2], sizeof type);
  for (size_t i = 0; i < CX_COUNT(types); i++)
    if (cx_equal(type, types[i])) return true;
  return false;
}

/* What a run changes in a new file system that only it sees is noted for nothing, and ends with it.
 */
static bool moves_by_mount(const struct cx_call *call) {
  unsigned long flags = call->arg[3];
  if ((flags & MS_MGC_MSK) == MS_MGC_VAL) flags &= ~MS_MGC_MSK;
  if (flags & MS_REMOUNT) return !has_own_mounts(call);
  if (flags & (MS_BIND | MS_MOVE)) return true;
  return !(flags & PROPAGATION) && !(has_own_mounts(call) && holds_no_old_file(call));
}

static bool enters_mounts(const struct cx_call *call) {
  char link[64], kind[16] = "";
  if ((int)call->arg[1]) return call->arg[1] & CLONE_NEWNS;
  cx_format(link, "/proc/%d/fd/%d", call->reported ?: (int)cx_sys(getpid), (int)call->arg[0]);
  cx_read_link(link, kind, sizeof kind);
  return cx_after(kind, "mnt:");
}

bool cx_moves_mounts(const struct cx_call *call) {
  return call->number == SYS_mount ? moves_by_mount(call)
                                   : call->number != SYS_setns || enters_mounts(call);
}
