/* The keeper: a process frozen at the snapshot. It forks runners, answers the watch, and hands out
 * clean pages. It runs on our own stack and never writes to the program's memory. */
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "libclosurex/core/remote.h"
#include "libclosurex/intercept/intercept.h"
#include "libclosurex/memory/store.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/process.h"

#define SET_LISTENER_FLAGS _IOW('!', 4, uint64_t) /* Linux 6.6 */
#define SYNC_WAKE_UP 1

struct cx_keeper {
  pid_t origin, pid;
  int listener, child_signals;
  uintptr_t robust_list;
  size_t robust_list_size;
  int64_t fastest_fork, fault_micros;
};

/* The filter names the hidden descriptors, so the listener's place is reserved before it exists. */
static struct cx_outcome start_watching(struct cx_keeper *keeper) {
  uint64_t child = CX_SIGNAL_BIT(SIGCHLD);
  keeper->child_signals =
      (int)cx_hide_fd(cx_sys(signalfd4, -1, &child, sizeof child, SFD_NONBLOCK));
  CX_TRY(cx_need("signalfd", keeper->child_signals));
  int place = keeper->listener = (int)cx_hide_fd(cx_sys(dup, keeper->child_signals));
  if (place < 0) return cx_must_fork("hiding a descriptor", place, "raise ulimit -n");
  CX_TRY(cx_need("prctl", cx_sys(prctl, PR_SET_CHILD_SUBREAPER, 1)));
  long listener = cx_filter_install();
  if (!cx_replace_hidden_fd(place, listener))
    return cx_must_fork("installing a seccomp filter with a listener", listener,
                        CX_CURE_FOR_A_CALL);
  long result = cx_sys(ioctl, place, SECCOMP_IOCTL_NOTIF_RECV, NULL);
  if (result == -EFAULT) result = cx_sys(ioctl, place, SECCOMP_IOCTL_NOTIF_SEND, NULL);
  if (result != -EFAULT)
    return cx_must_fork("the seccomp listener's ioctl", result, CX_CURE_FOR_A_CALL);
  cx_sys(ioctl, place, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
  cx_sys(prctl, PR_SET_PDEATHSIG, SIGCHLD); /* it wakes us, and we get the last word */
  return CX_OK;
}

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

struct cx_outcome cx_keeper_prepare(void) {
  struct cx_keeper *keeper = CX_CREATE(keeper);
  if (!keeper) return cx_need_memory(false);
  *keeper = (struct cx_keeper){.origin = (pid_t)cx_sys(getppid),
                               .pid = (pid_t)cx_sys(getpid),
                               .fault_micros = time_a_fault(),
                               .fastest_fork = INT64_MAX};
  if (!(cx_state()->thread_id = cx_find_thread_id()))
    return cx_must_fork("libc's thread id cannot be found", 0, "build with glibc");
  cx_sys(get_robust_list, 0, &keeper->robust_list, &keeper->robust_list_size);
  cx_state()->shared->runner = 0;
  cx_state()->shared->usage = (struct cx_usage){0};
  CX_EACH_KIND(kind) if (kind->save) CX_TRY(kind->save());
  return start_watching(keeper);
}

/* Does what libc's fork() does in a child, but for the program's fork handlers. */
static void become_runner(const struct cx_keeper *keeper) {
  struct cx_state *state = cx_state();
  state->shared->runner = state->pid = *state->thread_id;
  cx_sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (cx_sys(getppid) != keeper->pid) cx_exit_now(1);
  if (keeper->robust_list) cx_sys(set_robust_list, keeper->robust_list, keeper->robust_list_size);
  cx_sys(close, keeper->listener);
  CX_EACH_KIND(kind) if (kind->new_runner) kind->new_runner();
}

long cx_keeper_fork(void) {
  struct cx_state *state = cx_state();
  struct cx_keeper *keeper = state->keeper;
  CX_EACH_KIND(kind) if (cx_runner() && kind->recover) kind->recover();
  cx_next_generation();
  state->generation = state->shared->generation;

  int64_t start = cx_micros();
  long pid = cx_sys(clone, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD, NULL, NULL,
                    state->thread_id);
  if (pid == 0) {
    become_runner(keeper);
  } else if (pid > 0) {
    keeper->fastest_fork = CX_MIN(keeper->fastest_fork, cx_micros() - start);
    /* Ending a process takes about as long as forking it, and so do its first faults. */
    state->shared->replacement_cost = 100 + 3 * keeper->fastest_fork;
    state->shared->runner = (pid_t)pid;
  }
  return pid;
}

int64_t cx_forked_run_cost(void) {
  return cx_replacement_cost() +
         cx_state()->keeper->fault_micros * (int64_t)cx_state()->run.pages_changed;
}

static void check_runner(void) {
  char maps[8];
  CX_EACH_KIND(kind) if (kind->check) kind->check();
  /* A runner that the fuzzer has just killed differs in everything. */
  const char *difference = cx_state()->shared->difference;
  if (*difference && cx_read_file(cx_runner_file("maps").text, maps, sizeof maps) > 0)
    cx_retire((struct cx_outcome){CX_FAIL, .what = difference});
}

static bool answer_request(long request) {
  switch (request) {
  case CX_ASK_CLEAN_PAGES: return cx_store_answer();
  case CX_ASK_USED_PAGES: return cx_store_list_used();
  case CX_ASK_NO_ORPHANS: return cx_tasks_no_orphans();
  default: check_runner(); return true;
  }
}

static struct cx_verdict judge(const struct seccomp_notif *report) {
  struct cx_call call = {.number = report->data.arch == CX_AUDIT_ARCH ? report->data.nr : -1,
                         .reported = (pid_t)report->pid};
  cx_copy(call.arg, report->data.args, sizeof call.arg);
  if (call.reported != cx_runner())
    call.caller =
        cx_sys(tgkill, cx_runner(), call.reported, 0) < 0 ? CX_DESCENDANT : CX_OTHER_THREAD;
  else if (report->data.instruction_pointer == (uintptr_t)cx_knock_end)
    return cx_answer(answer_request((long)call.arg[0]));
  struct cx_verdict verdict = cx_route(&call);
  if (verdict.action == CX_REFUSE)
    cx_retire((struct cx_outcome){CX_FORK, (int)call.number, 0,
                                  "in a way that cannot be served in place",
                                  "leave that call out of the build for fuzzing"});
  return verdict;
}

static void answer(const struct cx_keeper *keeper) {
  struct seccomp_notif report = {0};
  if (cx_sys(ioctl, keeper->listener, SECCOMP_IOCTL_NOTIF_RECV, &report) < 0) return;
  struct cx_verdict verdict = judge(&report);
  struct seccomp_notif_resp reply = {.id = report.id};
  if (verdict.action == CX_PASS)
    reply.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else if (cx_failed(verdict.result))
    reply.error = (int)verdict.result;
  else
    reply.val = verdict.result;
  if (cx_runner_outcome().action >= CX_FORK) {
    cx_sys(kill, report.pid, SIGKILL);
    cx_sys(kill, cx_runner(), SIGKILL);
  } else {
    cx_sys(ioctl, keeper->listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
  }
}

/* Orphans come to us too, and are simply reaped. */
static bool reap(const struct cx_keeper *keeper, int *status) {
  struct signalfd_siginfo signal;
  cx_sys(read, keeper->child_signals, &signal, sizeof signal);
  bool ended = false;
  int found = 0;
  for (long pid = 0; (pid = cx_sys(wait4, -1, &found, WNOHANG | __WALL)) > 0;) {
    if (pid != cx_runner()) continue;
    if (!ended) *status = found;
    ended = true;
    if (WIFSTOPPED(found)) { /* it asked to be traced by us; a fork server reports the stop */
      cx_sys(kill, pid, SIGKILL);
      cx_sys(wait4, pid, NULL, __WALL);
    }
  }
  return ended;
}

enum cx_event cx_keeper_serve(long micros, int *status) {
  const struct cx_keeper *keeper = cx_state()->keeper;
  struct pollfd waits[] = {{keeper->child_signals, POLLIN, 0}, {keeper->listener, POLLIN, 0}};
  int64_t deadline = cx_micros() + micros;
  while (cx_sys(poll, waits, CX_COUNT(waits), micros / 1000) > 0) {
    if (waits[0].revents) {
      bool ended = reap(keeper, status); /* one signal may stand for both deaths */
      bool orphaned = cx_sys(getppid) != keeper->origin;
      if (orphaned && !ended) cx_sys(kill, cx_runner(), SIGKILL);
      if (orphaned || ended) return orphaned ? CX_EVENT_ORPHANED : CX_EVENT_RUNNER_ENDED;
    }
    if (waits[1].revents & POLLIN) answer(keeper);
    if (cx_micros() > deadline) break;
  }
  return CX_EVENT_NONE;
}
