/* The keeper: a process frozen at the snapshot. It forks runners, answers the watch, and hands out
 * clean pages. It runs on our own stack and never writes to the program's memory. */
#include <linux/futex.h>
#include <linux/sched.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/snapshot/supervisor.h"
#include "libclosurex/snapshot/watch.h"

enum { PATIENCE_MILLIS = 50, CLOSE_UNSHARED = 2 };

struct cx_keeper {
  pid_t origin, pid, group;
  bool has_left_group;
  int listener, child_signals;
  uintptr_t robust_list;
  size_t robust_list_size;
  int64_t fastest_fork, fault_micros;
};

/* The quickest of a few, since any one may be interrupted. */
static int64_t time_a_fault(void) {
  enum { SAMPLES = 4 };
  volatile char *pages = cx_allocate(SAMPLES * CX_PAGE, false);
  int64_t quickest = 1000;
  for (size_t i = 0; pages && i < SAMPLES; i++) {
    int64_t start = cx_micros();
    pages[i * CX_PAGE] = 1;
    quickest = CX_MIN(quickest, cx_micros() - start);
  }
  return quickest + 1; /* and the page must be freed again */
}

static void become_runner(void) {
  struct cx_state *state = cx_state();
  state->shared->main_thread = *state->thread_id;
  state->shared->runner = state->pid = (pid_t)cx_sys(getpid);
  CX_EACH_KIND(kind) if (kind->new_runner) kind->new_runner();
  cx_watch_measure();
}

/* Lets calls pass until nobody is left to make them. A keeper that is under the filter itself never
 * sees the listener hang up, but then they are all its children. */
static _Noreturn void linger(const struct cx_keeper *keeper) {
  struct pollfd listener = {keeper->listener, POLLIN, 0};
  if (cx_state()->supervisor) cx_exit_now(0); /* no supervised call may pass unseen */
  cx_sys(close_range, 0, keeper->listener - 1, 0);
  cx_sys(close_range, keeper->listener + 1, UINT32_MAX, 0);
  for (;;) {
    long child = 0;
    while (!cx_state()->is_personal && (child = cx_sys(wait4, -1, NULL, WNOHANG | __WALL)) > 0)
      continue;
    if (child < 0 || cx_sys(poll, &listener, 1, PATIENCE_MILLIS) < 0 || listener.revents & ~POLLIN)
      cx_exit_now(0);
    if (listener.revents) cx_watch_wave_on(keeper->listener);
  }
}

void cx_keeper_leave(void (*lingers)(void)) {
  const struct cx_keeper *keeper = cx_state()->keeper;
  siginfo_t child = {0};
  if (keeper && cx_state()->supervisor) cx_end_leftovers();
  if (!keeper || !keeper->has_left_group ||
      cx_sys(waitid, P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
    cx_exit_now(0);
  lingers();
  linger(keeper);
}

/* The fuzzer ends by killing the target's process group, which a run's children may have left. */
static void outlast_children(struct cx_keeper *keeper) {
  if (!keeper->has_left_group && cx_noted(CX_NOTE_CHILD))
    keeper->has_left_group = cx_sys(setpgid, 0, 0) == 0;
}

/* ---- A keeper that is its runner's fork ---- */

enum step { FORKED, WATCHING, APART };

static void await_step(atomic_int *step, enum step wanted, pid_t other) {
  for (int seen = 0; (seen = *step) < (int)wanted;) {
    cx_sys(futex, step, FUTEX_WAIT, seen, (&(struct timespec){0, PATIENCE_MILLIS * 1000000L}));
    if (cx_sys(kill, other, 0) < 0) cx_exit_now(1);
  }
}

static void take_step(atomic_int *step, enum step next) {
  *step = (int)next;
  cx_sys(futex, step, FUTEX_WAKE, 1);
}

/* A supervisor's listener does not hang up before the fuzzer has reaped the origin, and the fuzzer
 * may be waiting for our end of its pipe to close. */
static _Noreturn void attend(struct cx_keeper *keeper) {
  struct cx_state *state = cx_state();
  struct pollfd listener = {keeper->listener, POLLIN, 0};
  state->pid = (pid_t)cx_sys(getpid);
  while (cx_sys(poll, &listener, 1, PATIENCE_MILLIS) >= 0 && !(listener.revents & ~POLLIN) &&
         state->generation == state->shared->generation &&
         (listener.revents || cx_sys(getppid) == keeper->origin)) {
    if (listener.revents) cx_watch_answer(keeper->listener);
    outlast_children(keeper);
  }
  linger(keeper);
}

/* The fork stays outside the filter, so the two share their descriptors until the listener exists.
 * It is the origin's child, which the program cannot wait for. */
static struct cx_outcome split(struct cx_keeper *keeper) {
  struct cx_state *state = cx_state();
  atomic_int *step = cx_allocate(sizeof *step, true);
  CX_TRY(cx_need_memory(step));
  cx_next_generation();
  state->generation = state->shared->generation;
  long pid = cx_sys(clone, CLONE_FILES | CLONE_PARENT | SIGCHLD, NULL);
  if (pid == 0) {
    await_step(step, WATCHING, keeper->pid);
    cx_sys(close_range, UINT32_MAX, UINT32_MAX, CLOSE_UNSHARED);
    take_step(step, APART);
    attend(keeper);
  }
  if (pid < 0)
    return cx_must_fork("forking the keeper", pid, "raise ulimit -u, or free some memory");
  struct cx_outcome outcome = cx_watch_start(keeper->listener);
  if (outcome.action) cx_sys(kill, pid, SIGKILL);
  CX_TRY(outcome);
  state->shared->keeper = (pid_t)pid;
  cx_sys(prctl, PR_SET_PTRACER, pid);
  take_step(step, WATCHING);
  await_step(step, APART, (pid_t)pid);
  become_runner();
  return CX_OK;
}

/* ---- A keeper that forks its runners ---- */

struct cx_outcome cx_keeper_prepare(bool is_personal) {
  struct cx_state *state = cx_state();
  struct cx_keeper *keeper = CX_CREATE(keeper);
  uint64_t child = CX_SIGNAL_BIT(SIGCHLD);
  CX_TRY(cx_need_memory(keeper));
  *keeper = (struct cx_keeper){.origin = (pid_t)cx_sys(getppid),
                               .pid = (pid_t)cx_sys(getpid),
                               .group = (pid_t)cx_sys(getpgid, 0),
                               .fault_micros = time_a_fault(),
                               .fastest_fork = INT64_MAX};
  state->is_personal = is_personal;
  state->thread_pointer = cx_thread_pointer();
  if (!(state->thread_id = cx_find_thread_id()))
    return cx_must_fork("libc's thread id cannot be found", 0, "build with glibc");
  cx_sys(get_robust_list, 0, &keeper->robust_list, &keeper->robust_list_size);
  state->shared->runner = 0;
  state->shared->usage = (struct cx_usage){0};
  /* The filter names the hidden descriptors, so the listener's place is reserved before it exists.
   */
  keeper->child_signals =
      (int)cx_hide_fd(cx_sys(signalfd4, -1, &child, sizeof child, SFD_NONBLOCK));
  CX_TRY(cx_need("signalfd", keeper->child_signals));
  keeper->listener = (int)cx_hide_fd(cx_sys(dup, keeper->child_signals));
  if (keeper->listener < 0)
    return cx_must_fork("hiding a descriptor", keeper->listener, "raise ulimit -n");
  CX_EACH_KIND(kind) if (kind->save) CX_TRY(kind->save());
  if (is_personal) return split(keeper);
  state->shared->keeper = keeper->pid;
  CX_TRY(cx_need("prctl", cx_sys(prctl, PR_SET_CHILD_SUBREAPER, 1)));
  CX_TRY(cx_watch_start(keeper->listener));
  cx_sys(prctl, PR_SET_PDEATHSIG, SIGCHLD); /* it wakes us, and we get the last word */
  return CX_OK;
}

/* Does what libc's fork() does in a child, but for the program's fork handlers. */
static void finish_fork(const struct cx_keeper *keeper) {
  cx_sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (cx_sys(getppid) != keeper->pid) cx_exit_now(1);
  if (keeper->has_left_group) cx_sys(setpgid, 0, keeper->group);
  if (keeper->robust_list) cx_sys(set_robust_list, keeper->robust_list, keeper->robust_list_size);
  cx_sys(close, keeper->listener);
  become_runner();
}

long cx_keeper_fork(void) {
  struct cx_state *state = cx_state();
  struct cx_keeper *keeper = state->keeper;
  CX_EACH_KIND(kind) if (cx_runner() && kind->recover) kind->recover();
  cx_next_generation();
  state->generation = state->shared->generation;

  int64_t start = cx_micros();
  /* CPUs differ on which of the last two arguments is the id's place. */
  long pid = cx_sys(clone, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD, NULL, NULL,
                    state->thread_id, state->thread_id);
  if (pid == 0) {
    finish_fork(keeper);
  } else if (pid > 0) {
    keeper->fastest_fork = CX_MIN(keeper->fastest_fork, cx_micros() - start);
    /* Ending a process takes about as long as forking it, and so do its first faults. */
    state->shared->replacement_cost = 100 + 3 * keeper->fastest_fork;
    state->shared->runner = state->shared->main_thread = (pid_t)pid;
  }
  return pid;
}

int64_t cx_spared_fault_micros(void) {
  return cx_state()->keeper->fault_micros * (int64_t)cx_state()->run.pages_changed;
}

/* Orphans come to us too, and are simply reaped. */
static bool reap(const struct cx_keeper *keeper, int *status) {
  struct signalfd_siginfo signal;
  cx_sys(read, keeper->child_signals, &signal, sizeof signal);
  bool ended = false;
  int found = 0, stops = cx_state()->ends_at_a_stop ? WUNTRACED : 0;
  for (long pid = 0; (pid = cx_sys(wait4, -1, &found, WNOHANG | __WALL | stops)) > 0;) {
    if (pid != cx_runner()) continue;
    if (!ended) *status = found;
    ended = true;
    if (WIFSTOPPED(found)) { /* a fork server reports such a stop, or one of a tracee */
      cx_sys(kill, pid, SIGKILL);
      cx_sys(wait4, pid, NULL, __WALL);
    }
  }
  return ended;
}

enum cx_event cx_keeper_serve(long micros, int *status) {
  struct cx_keeper *keeper = cx_state()->keeper;
  struct pollfd waits[] = {{keeper->child_signals, POLLIN, 0}, {keeper->listener, POLLIN, 0}};
  int64_t deadline = cx_micros() + micros;
  while (cx_sys(poll, waits, CX_COUNT(waits), micros / 1000) > 0) {
    if (waits[0].revents) {
      bool ended = reap(keeper, status); /* one signal may stand for both deaths */
      bool orphaned = cx_sys(getppid) != keeper->origin;
      if (orphaned && !ended) cx_sys(kill, cx_runner(), SIGKILL);
      if (orphaned || ended) return orphaned ? CX_EVENT_ORPHANED : CX_EVENT_RUNNER_ENDED;
    }
    if (waits[1].revents & POLLIN) cx_watch_answer(keeper->listener);
    outlast_children(keeper);
    if (cx_micros() > deadline) break;
  }
  return CX_EVENT_NONE;
}

pid_t cx_keeper_beside_runner(void) { return cx_state()->shared->keeper; }
