/* The starts and ends of threads and children. A child cannot be undone, but once it has ended it
 * leaves only memory behind. threads.c has the rest. */
#include <linux/sched.h>
#include <sys/wait.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/process/process.h"

static bool read_flags(const struct cx_call *call, uint64_t *flags) {
  *flags = call->number == SYS_vfork  ? CLONE_VM | CLONE_VFORK
           : call->number == SYS_fork ? 0
                                      : call->arg[0];
  return call->number != SYS_clone3 || cx_peek(flags, call->arg[0], sizeof *flags) == 0;
}

static void note_start(const struct cx_call *call) {
  struct cx_notes *notes = cx_notes();
  uint64_t flags = 0;
  if (!read_flags(call, &flags)) {
    cx_note(CX_NOTE_THREAD | CX_NOTE_CHILD);
    cx_retire(cx_must_replace((int)call->number));
  } else if (flags & CLONE_THREAD) {
    cx_note(CX_NOTE_THREAD);
    notes->threads_started++;
  } else {
    cx_note(CX_NOTE_CHILD | CX_NOTE_SCAN);
    if (flags & CLONE_VM) {
      /* We see its calls only until it tries execve, and that can fail. */
      cx_note(CX_NOTE_STRAY);
      notes->shares_memory = true;
    }
    if (flags & CLONE_FS) cx_note(CX_NOTE_FOLDER | CX_NOTE_UMASK);
    if (flags & CLONE_SIGHAND) notes->signals = ~0UL;
    if (flags & CLONE_FILES) {
      for (size_t i = 0; i < CX_COUNT(notes->replaced_fds); i++) notes->replaced_fds[i] = ~0UL;
    }
    if (flags & CLONE_PARENT) cx_note(CX_NOTE_GRANDCHILD);
  }
}

static void leave_gate_for_good(void *status) {
  atomic_store((_Atomic uint32_t *)&cx_state()->gate.is_open, true);
  cx_sys(exit, status);
}

/* If the hook cannot end the run, the process stops, and its parent ends it. */
static void stop(const struct cx_call *call) {
  struct cx_state *state = cx_state();
  if (!state->ends_at_a_stop || call->reported || (pid_t)call->arg[0] != state->pid || !cx_in_run())
    return;
  cx_set_mask(~0UL);
  state->run.holds_gate = true;
  state->gate.is_open = !cx_noted(CX_NOTE_THREAD);
  cx_exit(0);
}

void cx_end_runs_at_a_stop(void) { cx_state()->ends_at_a_stop = true; }

/* Without root, the watch needs no_new_privs, under which such a program gains nothing. */
static bool executes_set_uid(const struct cx_call *call) {
  char path[256];
  struct stat file = {0};
  return call->number == SYS_execve && cx_state()->shared->has_barred_privileges &&
         cx_call_read_text(call, path, call->arg[0], sizeof path) == 0 &&
         cx_sys(stat, path, &file) == 0 && file.st_mode & (S_ISUID | S_ISGID);
}

/* The keeper adopts a run's orphans, some of which wait for init to do so. */
static bool is_orphan_asking(const struct cx_call *call) {
  if (call->number != SYS_getppid || call->caller != CX_DESCENDANT || cx_state()->is_personal)
    return false;
  if (!call->reported) return cx_sys(getppid) == cx_state()->shared->keeper;
  return cx_status_number(call->reported, "PPid:", -1) == cx_state()->shared->keeper;
}

static struct cx_verdict on_call(const struct cx_call *call) {
  if (executes_set_uid(call)) return CX_REFUSED;
  if (call->effects & CX_READS_PID) return is_orphan_asking(call) ? cx_answer(1) : CX_PASSED;
  if (call->effects & CX_STOPS) {
    stop(call);
  } else if (call->caller == CX_DESCENDANT) {
    if (call->effects & CX_STARTS_TASK && cx_noted(CX_NOTE_CHILD)) cx_note(CX_NOTE_GRANDCHILD);
    if (call->effects & CX_ENDS_TASK && call->number != SYS_exit) cx_notes()->shares_memory = false;
  } else if (call->effects & CX_STARTS_TASK) {
    note_start(call);
  } else if (call->number == SYS_exit && call->caller == CX_OTHER_THREAD) {
    cx_notes()->threads_ended++;
    if (!call->reported)
      cx_call_on_stack(leave_gate_for_good, (void *)call->arg[0],
                       (void *)(((uintptr_t)cx_state()->gate.program_stack - CX_RED_ZONE) & ~15UL));
  } else if (call->effects & CX_ENDS_TASK || call->caller != CX_OTHER_THREAD) {
    cx_retire(cx_must_replace((int)call->number));
  }
  return CX_PASSED;
}

bool cx_tasks_no_orphans(void) {
  char children[64];
  const char *at = children;
  /* Reap the dead ones. The runner is waiting for our answer, so it is not among them. */
  siginfo_t info = {0};
  while (cx_sys(waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
         info.si_pid && info.si_pid != cx_runner())
    cx_sys(wait4, info.si_pid, NULL, __WALL);
  if (cx_state()->is_personal) return false; /* they have not come to us */
  if (cx_read_file("/proc/thread-self/children", children, sizeof children) <= 0) return false;
  return (pid_t)cx_parse(&at, 10) == cx_runner() && !cx_parse(&at, 10);
}

long cx_thread_count(void) {
  struct stat info = {0};
  return cx_stat("/proc/self/task", &info) < 0 ? -1 : (long)info.st_nlink - 2;
}

bool cx_run_has_new_threads(void) {
  return cx_notes()->threads_started > cx_notes()->threads_ended;
}

static bool children_have_ended(void) {
  long pid = 0;
  while ((pid = cx_sys(wait4, -1, NULL, WNOHANG | __WALL)) > 0) continue;
  return pid == -ECHILD && (!cx_noted(CX_NOTE_GRANDCHILD) || cx_ask_keeper(CX_ASK_NO_ORPHANS));
}

/* One that lives on could write to the runner, or share its pages and so hide writes. */
static struct cx_outcome restore(void) {
  if (cx_noted(CX_NOTE_CHILD) && !children_have_ended())
    return cx_must_replace(CX_CAUSE_CHILD_ALIVE);
  /* A signal handler that has left a hook for good has left our records half written. */
  return cx_state()->gate.is_open ? cx_runner_outcome() : cx_must_replace(CX_CAUSE_INTERRUPTED);
}

const struct cx_kind cx_tasks_kind = {CX_STARTS_TASK | CX_ENDS_TASK | CX_SETS_THREAD | CX_STOPS,
                                      CX_STARTS_TASK | CX_ENDS_TASK | CX_READS_PID, on_call,
                                      .restore = restore};
