/* See events.h. */
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "libclosurex/daemon/events.h"
#include "libclosurex/daemon/inspection.h"
#include "libclosurex/daemon/links.h"
#include "libclosurex/daemon/rest.h"
#include "libclosurex/daemon/traps.h"

struct cx_course cx_course;

size_t cx_process_count(void) {
  size_t count = 0;
  CX_EACH_DAEMON_TASK(task) count += task->id == task->process;
  return count;
}

/* Until a tracer has reaped a process, its parent hears nothing of its end. */
void cx_reap(pid_t id) {
  cx_sys(wait4, id, NULL, WNOHANG | __WALL);
  struct cx_task *task = cx_task_find(id);
  if (task) cx_task_remove(task);
  for (task = cx_tasks.end; task-- > cx_tasks.first;)
    if (task->process == id) cx_task_remove(task);
}

static pid_t event_message(const struct cx_task *task) {
  unsigned long message = 0;
  cx_sys(ptrace, PTRACE_GETEVENTMSG, task->id, 0, &message);
  return (pid_t)message;
}

static struct cx_task *find_or_add(pid_t id) {
  return cx_task_find(id) ?: cx_task_add(id, cx_course.is_running);
}

static void on_knock(struct cx_task *task, const struct cx_call *call) {
  if (call->arg[1] == CX_KNOCK_HELLO || call->arg[1] == CX_KNOCK_DYING) {
    if (call->arg[1] == CX_KNOCK_DYING && !cx_course.dying) cx_course.dying = task->process;
    cx_task_answer(task, 0);
  } else if (call->arg[1] == CX_KNOCK_FOR_FDS) {
    cx_task_answer(task, cx_errands_give_fds(task, call->arg[2]));
  } else if (call->arg[1] == CX_KNOCK_GO_BACK) {
    cx_rest_resume(task, 0);
  } else if (call->arg[1] == CX_KNOCK_RUN_ENDS && !cx_course.is_running) {
    cx_task_answer(task, 0);
  } else {
    cx_sys(waitid, P_PID, task->id, &(siginfo_t){0}, WSTOPPED | WNOHANG | __WALL, NULL);
    cx_course.knocker = task->id;
    cx_course.is_over = call->arg[1] == CX_KNOCK_RUN_ENDS;
  }
}

/* A daemon may well end its children by other signals. */
static bool is_crash(int status) {
  if (WIFEXITED(status)) return WEXITSTATUS(status) == cx_daemon->crash_status;
  int signal = WTERMSIG(status);
  return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
         signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static uint64_t signals_in(const char *status, const char *name) {
  const char *at = cx_find(status, name);
  if (at) at += cx_length(name);
  return at ? cx_parse(&at, 16) : 0;
}

/* The first process of a pid namespace does not die of a fault while it is traced. */
static void on_signal(struct cx_task *task, int signal) {
  char status[4096] = "";
  siginfo_t info = {0};
  cx_task_stopped(task, false);
  if (signal == SIGSYS && cx_rest_awaits(task)) { /* its frame becomes the snapshot's */
    cx_rest_resume(task, signal);
    return;
  }
  cx_tasks.may_be_dying = true;
  if (is_crash(signal) && task->is_daemon && cx_course.is_running)
    cx_read_file(cx_task_path(task, "status", -1).text, status, sizeof status);
  if (*status && !((signals_in(status, "SigCgt:\t") | signals_in(status, "SigIgn:\t")) &
                   CX_SIGNAL_BIT(signal))) {
    cx_sys(ptrace, PTRACE_GETSIGINFO, task->id, 0, &info);
    bool is_immune = cx_find(status, "\t1\nNSpid:");
    if (!is_immune || info.si_code > 0) cx_inspect_crash(task);
    if (is_immune && info.si_code > 0) {
      cx_course.status = signal;
      cx_course.is_over = true;
    }
  }
  cx_task_resume(task, signal);
}

static void on_stop(struct cx_task *task, int signal, int event) {
  if (event == PTRACE_EVENT_SECCOMP) {
    cx_task_stopped(task, true);
    struct cx_call call = cx_call_in(&task->registers);
    if (call.number == SYS_getsockname && (int)call.arg[0] == CX_KNOCK_FD)
      on_knock(task, &call);
    else
      cx_traps_serve(task);
  } else if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    cx_sys(ptrace, PTRACE_LISTEN, task->id);
  } else if (event == PTRACE_EVENT_STOP) {
    cx_task_stopped(task, false);
    cx_task_resume(task, 0);
  } else if (!event) {
    on_signal(task, signal);
  } else if (event == PTRACE_EVENT_EXEC) {
    pid_t id = task->id, former = event_message(task);
    cx_task_note_exec(task);
    if (former != id && cx_task_find(former)) cx_task_remove(cx_task_find(former));
    cx_sys(ptrace, PTRACE_CONT, id, 0, 0);
  } else if (cx_tried.pid_namespace && cx_course.is_running) {
    cx_daemon->refuse_snapshot("has made a pid namespace");
    cx_daemon->abandon(true);
    cx_quit(0);
  } else {
    pid_t id = event_message(task);
    struct cx_task *child = id ? find_or_add(id) : NULL;
    if (child) child->has_our_code = task->has_our_code;
    cx_task_resume(task, 0);
  }
}

static bool ends_run(pid_t process, int status) {
  bool is_main = process == cx_course.main;
  bool has_crashed = is_crash(status) || process == cx_course.dying;
  if (is_main || has_crashed) cx_course.status = status;
  if (has_crashed || (is_main && WIFSIGNALED(status)) || process == cx_course.runner ||
      cx_process_count() == 1)
    return true;
  if (is_main) cx_course.main = 0;
  CX_EACH_DAEMON_TASK(task) {
    if (is_main && !status && !cx_course.main && task->process != process)
      cx_course.main = task->process;
  }
  return false;
}

/* Any other process of ours is a runner between runs, or a keeper that is its runner's fork. */
static bool ends_snapshot(pid_t process, int status) {
  bool ends = process == cx_course.holder || (status && process == cx_keeper_beside_runner());
  if (ends) cx_course.status = status;
  if (ends) cx_course.holder = 0;
  return ends;
}

static void on_end(const struct cx_task *task, const siginfo_t *event) {
  int status = event->si_code == CLD_EXITED ? event->si_status << 8 : event->si_status;
  if (task && task->id == task->process)
    cx_course.is_over = cx_course.is_running && task->is_daemon
                            ? ends_run(task->id, status)
                            : cx_course.holder && ends_snapshot(task->id, status);
  if (cx_course.is_over)
    cx_course.ended = event->si_pid;
  else
    cx_reap(event->si_pid);
}

void cx_events_serve(bool wait) {
  siginfo_t event;
  for (; !cx_course.is_over && !cx_course.knocker && cx_task_peek_event(0, wait, &event);
       wait = false) {
    bool is_stop = event.si_code == CLD_TRAPPED;
    struct cx_task *task = is_stop ? find_or_add(event.si_pid) : cx_task_find(event.si_pid);
    if (!is_stop)
      on_end(task, &event);
    else if (task)
      on_stop(task, event.si_status & 0xff, event.si_status >> 8);
  }
}

/* A task that has been interrupted runs none of its code again, so that comes first. One may have
 * been forking, and then its child turns up as a stop that nobody has announced. */
void cx_kill_processes(pid_t spared) {
  CX_EACH_DAEMON_TASK(task) if (task->process != spared) cx_sys(ptrace, PTRACE_INTERRUPT, task->id);
  for (bool is_any_left = true; is_any_left;) {
    siginfo_t event;
    is_any_left = false;
    for (struct cx_task *task = cx_tasks.end; task-- > cx_tasks.first;) {
      if (!task->is_daemon || task->process == spared) continue;
      cx_sys(kill, task->process, SIGKILL);
      bool has_ended = cx_task_peek_event(task->id, false, &event) ? event.si_code != CLD_TRAPPED
                                                                   : !cx_task_is_traced(task->id);
      if (has_ended) cx_sys(wait4, task->id, NULL, WNOHANG | __WALL);
      if (has_ended) cx_task_remove(task);
      is_any_left |= !has_ended;
    }
    if (cx_task_peek_event(0, false, &event) && !cx_task_find(event.si_pid))
      is_any_left |= cx_task_add(event.si_pid, true) != NULL;
    if (is_any_left) cx_take_signal(CX_SIGNAL_BIT(SIGCHLD), 1000);
  }
}

void cx_quit(int status) {
  CX_EACH_TASK(task) task->is_daemon = true;
  cx_kill_processes(0);
  while (cx_sys(wait4, -1, NULL, WNOHANG | __WALL) > 0) continue;
  cx_links_close();
  cx_bindings_drop(cx_bindings.first);
  if (WIFSIGNALED(status)) {
    cx_sys(prctl, PR_SET_DUMPABLE, 0); /* the core that counts is the daemon's */
    cx_set_action(WTERMSIG(status), &(struct cx_action){0});
    cx_set_mask(~CX_SIGNAL_BIT(WTERMSIG(status)));
    cx_sys(kill, cx_sys(getpid), WTERMSIG(status));
  }
  cx_exit_now(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}
