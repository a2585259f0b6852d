/* See inspection.h. */
#include <linux/limits.h>
#include <sys/ptrace.h>

#include "libclosurex/core/calls.h"
#include "libclosurex/daemon/inspection.h"
#include "libclosurex/daemon/waits.h"

void cx_inspect_crash(struct cx_task *task) {
  siginfo_t signal;
  if (cx_daemon->inspector && cx_sys(ptrace, PTRACE_GETSIGINFO, task->id, 0, &signal) == 0 &&
      cx_sys(ptrace, PTRACE_DETACH, task->id, 0, SIGSTOP) == 0)
    cx_daemon->inspector->hand_over(task->id, &signal);
}

/* One that works, or else the youngest that does not wait for input. */
void cx_inspect_if_asked(void) {
  if (!cx_daemon->inspector || !cx_daemon->inspector->wants_a_task()) return;
  struct cx_task *chosen = cx_tasks.first;
  CX_EACH_TASK(task) {
    int kind = cx_task_wait_of(task).kind;
    if (kind != CX_FOR_INPUT && kind != CX_GONE && !(kind == CX_ASLEEP && task->habit.sleeps))
      chosen = task;
    if (kind == CX_BUSY) break;
  }
  if (cx_task_hold(chosen) && cx_task_detach(chosen))
    cx_daemon->inspector->hand_over(chosen->id, NULL);
}

static void read_name(struct cx_task *task, uintptr_t address, char *name, size_t size) {
  size_t first = CX_MIN(size - 1, CX_PAGE - address % CX_PAGE);
  cx_zero(name, size);
  if (cx_task_read(task, name, address, first) && cx_length(name) == first)
    cx_task_read(task, name + first, address + first, size - 1 - first);
}

/* With O_PATH the other flags do nothing, but the inspector sees them. */
void cx_inspect_open(struct cx_task *task, const struct cx_call *call) {
  char name[PATH_MAX], folder[PATH_MAX], path[2 * PATH_MAX];
  int at = AT_FDCWD, flags = (int)call->arg[call->number == SYS_openat ? 2 : 1];
  read_name(task, cx_call_path(call, &at), name, sizeof name);
  struct cx_task_path start = *name == '/' || at == AT_FDCWD
                                  ? cx_task_path(task, *name == '/' ? "root" : "cwd", -1)
                                  : cx_task_path(task, "fd", at);
  cx_read_link(start.text, folder, sizeof folder);
  cx_format(path, "%s/%s", cx_equal(folder, "/") ? "" : folder, name + (*name == '/'));
  long result = flags & O_CREAT ? cx_task_call(task, call) : 0;
  cx_sys(close, cx_sys(openat, AT_FDCWD, path, flags | O_PATH));
  if (flags & O_CREAT)
    cx_task_answer(task, result);
  else
    cx_task_resume(task, 0);
}
