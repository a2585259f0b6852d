/* The keeper: a process frozen at the snapshot. It forks runners, answers the watch, and hands out
 * clean pages. It runs on our own stack and never writes to the program's memory. */
#include <linux/audit.h>
#include <linux/sched.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/uio.h>
#include <sys/wait.h>

#include "libclosurex/calls.h"
#include "libclosurex/check.h"
#include "libclosurex/fds.h"
#include "libclosurex/filter.h"
#include "libclosurex/hot.h"
#include "libclosurex/keeper.h"
#include "libclosurex/mappings.h"
#include "libclosurex/process.h"
#include "libclosurex/scan.h"
#include "libclosurex/sealed/sealed.h"
#include "libclosurex/signals.h"
#include "libclosurex/store.h"
#include "libclosurex/tasks.h"
#include "libclosurex/watch.h"

#define SET_LISTENER_FLAGS _IOW('!', 4, uint64_t) /* Linux 6.6 */
#define SYNC_WAKE_UP 1

struct cx_keeper {
  pid_t origin, pid, runner;
  int listener, child_signals, runner_memory;
  uintptr_t thread_id, robust_list;
  size_t robust_list_size;
  int64_t fastest_fork, fault_micros;
};

pid_t cx_keeper_runner(void) { return cx_state()->keeper->runner; }

uintptr_t cx_thread_id_address(void) {
  uintptr_t address = 0;
  pid_t id = (pid_t)cx_sys(gettid);
  if (cx_sys(prctl, PR_GET_TID_ADDRESS, &address) == 0 && address && *(pid_t *)address == id)
    return address;
  const pid_t *block = (const pid_t *)cx_thread_pointer();
  for (size_t i = 0; i < 256; i++)
    if (block[i] == id) return (uintptr_t)&block[i];
  return 0;
}

/* The filter names the hidden descriptors, so the listener's place is reserved before it exists. */
static bool start_watching(struct cx_keeper *keeper, struct cx_obstacle *obstacle) {
  uint64_t child = CX_SIGNAL_BIT(SIGCHLD);
  long signals = cx_hide_fd(cx_sys(signalfd4, -1, &child, sizeof child, SFD_NONBLOCK));
  if (signals < 0) return cx_blocked(obstacle, "signalfd", signals, CX_CURE_FOR_A_CALL);
  long place = cx_hide_fd(cx_sys(dup, signals));
  if (place < 0) return cx_blocked(obstacle, "hiding a descriptor", place, "raise ulimit -n");
  long result = cx_sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
  if (result < 0) return cx_blocked(obstacle, "prctl", result, CX_CURE_FOR_A_CALL);
  if (!cx_fds_prepare(obstacle)) return false;
  struct pollfd nothing = {.fd = -1};
  result = cx_sys(poll, &nothing, 1, 0);
  if (result < 0) return cx_blocked(obstacle, "poll", result, CX_CURE_FOR_A_CALL);
  long listener = cx_filter_install();
  if (!cx_replace_hidden_fd((int)place, listener))
    return cx_blocked(obstacle, "installing a seccomp filter with a listener", listener,
                      CX_CURE_FOR_A_CALL);
  result = cx_sys(ioctl, place, SECCOMP_IOCTL_NOTIF_RECV, NULL);
  if (result == -EFAULT) result = cx_sys(ioctl, place, SECCOMP_IOCTL_NOTIF_SEND, NULL);
  if (result != -EFAULT)
    return cx_blocked(obstacle, "the seccomp listener's ioctl", result, CX_CURE_FOR_A_CALL);
  cx_sys(ioctl, place, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
  keeper->listener = (int)place;
  keeper->child_signals = (int)signals;
  cx_sys(prctl, PR_SET_PDEATHSIG, SIGCHLD); /* it wakes us, and we get the last word */
  return true;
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

bool cx_keeper_prepare(struct cx_obstacle *obstacle) {
  struct cx_keeper *keeper = CX_CREATE(keeper);
  if (!keeper) return cx_out_of_memory(obstacle);
  *keeper = (struct cx_keeper){.origin = (pid_t)cx_sys(getppid),
                               .pid = (pid_t)cx_sys(getpid),
                               .runner_memory = -1,
                               .thread_id = cx_thread_id_address(),
                               .fault_micros = time_a_fault(),
                               .fastest_fork = INT64_MAX};
  if (!keeper->thread_id)
    return cx_blocked(obstacle, "libc's thread id cannot be found", 0, "build with glibc");
  cx_sys(get_robust_list, 0, &keeper->robust_list, &keeper->robust_list_size);
  if (!cx_regions_read(obstacle)) return false;
  cx_regions_freeze();
  return cx_pagemap_prepare(obstacle) && cx_hot_prepare(keeper->thread_id, obstacle) &&
         cx_scan_prepare(obstacle) && cx_mappings_prepare(obstacle) &&
         cx_signals_prepare(obstacle) && cx_process_prepare(obstacle) &&
         cx_store_prepare(obstacle) && start_watching(keeper, obstacle);
}

/* Does what libc's fork() does in a child, but for the program's fork handlers. */
static void become_runner(const struct cx_keeper *keeper) {
  struct cx_state *state = cx_state();
  state->pid = *(const pid_t *)keeper->thread_id;
  cx_sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (cx_sys(getppid) != keeper->pid) cx_exit_now(1);
  if (keeper->robust_list) cx_sys(set_robust_list, keeper->robust_list, keeper->robust_list_size);
  cx_sys(close, keeper->listener);
  cx_pagemap_forked();
  cx_regions_thaw();
  cx_signals_forked();
}

long cx_keeper_fork(void) {
  struct cx_state *state = cx_state();
  struct cx_keeper *keeper = state->keeper;
  if (keeper->runner_memory >= 0) cx_sys(close, keeper->runner_memory);
  keeper->runner_memory = -1;
  if (keeper->runner) cx_fds_restore_shared();
  cx_store_tidy();
  cx_next_generation();
  state->shared->seal = 0;
  state->shared->usage = (struct cx_usage){0};
  state->generation = state->shared->generation;

  int64_t start = cx_micros();
  long pid = cx_sys(clone, CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID | SIGCHLD, NULL, NULL,
                    keeper->thread_id);
  if (pid == 0) {
    become_runner(keeper);
  } else if (pid > 0) {
    keeper->fastest_fork = CX_MIN(keeper->fastest_fork, cx_micros() - start);
    /* Ending a process takes about as long as forking it, and so do its first faults. */
    state->shared->replacement_cost = 100 + 3 * keeper->fastest_fork;
    keeper->runner = (pid_t)pid;
  }
  return pid;
}

int64_t cx_replacement_cost(void) { return CX_MAX(cx_state()->shared->replacement_cost, 300); }

int64_t cx_forked_run_cost(void) {
  return cx_replacement_cost() +
         cx_state()->keeper->fault_micros * (int64_t)cx_state()->pages_changed;
}

void cx_keeper_open_memory(void) {
  struct cx_keeper *keeper = cx_state()->keeper;
  char path[32];
  if (keeper->runner_memory >= 0 || !cx_state()->shared->usage.used) return;
  cx_format(path, "/proc/%d/mem", keeper->runner);
  keeper->runner_memory = (int)cx_open(path, O_RDWR);
}

static long transfer(bool writing, const void *local, uintptr_t address, size_t size) {
  struct cx_keeper *keeper = cx_state()->keeper;
  struct iovec here = {(void *)local, size}, there = {(void *)address, size};
  long count = writing ? cx_sys(process_vm_writev, keeper->runner, &here, 1, &there, 1)
                       : cx_sys(process_vm_readv, keeper->runner, &here, 1, &there, 1);
  if (count < 0 && count != -EFAULT) {
    cx_keeper_open_memory();
    if (keeper->runner_memory < 0) return count;
    count = writing ? cx_sys(pwrite64, keeper->runner_memory, local, size, address)
                    : cx_sys(pread64, keeper->runner_memory, local, size, address);
  }
  return count == (long)size ? 0 : -EFAULT;
}

long cx_keeper_peek(void *to, uintptr_t address, size_t size) {
  return transfer(false, to, address, size);
}

long cx_keeper_poke(uintptr_t address, const void *from, size_t size) {
  cx_extend(&cx_notes()->poked,
            (struct cx_range){cx_page_down(address), cx_page_up(address + size)});
  return transfer(true, from, address, size);
}

static enum cx_event answer_request(long request, long *result, struct cx_obstacle *obstacle) {
  switch (request) {
  case CX_ASK_CLEAN_PAGES: *result = cx_store_answer(); break;
  case CX_ASK_USED_PAGES: *result = cx_store_list_used(); break;
  case CX_ASK_NO_ORPHANS: *result = cx_tasks_no_orphans(); break;
  default: return cx_check_runner(obstacle) ? CX_EVENT_NONE : CX_EVENT_MISMATCH;
  }
  return CX_EVENT_NONE;
}

static enum cx_event answer_call(const struct seccomp_notif *report,
                                 struct seccomp_notif_resp *reply, struct cx_obstacle *obstacle) {
  struct cx_call call = {.number = report->data.arch == AUDIT_ARCH_X86_64 ? report->data.nr : -1};
  cx_copy(call.arg, report->data.args, sizeof call.arg);
  long result = 0;
  enum cx_event event = CX_EVENT_NONE;
  if (call.number == SYS_getpid && (pid_t)report->pid == cx_keeper_runner()) {
    event = answer_request((long)call.arg[0], &result, obstacle);
  } else {
    enum cx_verdict verdict = cx_watch(&call, (pid_t)report->pid, &result);
    if (verdict == CX_GO_ON) reply->flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
    if (verdict == CX_UNWATCHABLE) {
      cx_format(obstacle->reason, "the program calls %s in a way that cannot be served in place",
                cx_call_name(call.number));
      obstacle->cure = "leave that call out of the build for fuzzing";
      event = CX_EVENT_OBSTACLE;
    }
  }
  reply->val = cx_failed(result) ? 0 : result;
  reply->error = cx_failed(result) ? (int)result : 0;
  return event;
}

static enum cx_event answer(const struct cx_keeper *keeper, struct cx_obstacle *obstacle) {
  struct seccomp_notif report = {0};
  if (cx_sys(ioctl, keeper->listener, SECCOMP_IOCTL_NOTIF_RECV, &report) < 0) return CX_EVENT_NONE;
  struct seccomp_notif_resp reply = {.id = report.id};
  enum cx_event event = answer_call(&report, &reply, obstacle);
  if (event == CX_EVENT_NONE) {
    cx_sys(ioctl, keeper->listener, SECCOMP_IOCTL_NOTIF_SEND, &reply);
  } else {
    cx_sys(kill, report.pid, SIGKILL);
    cx_sys(kill, keeper->runner, SIGKILL);
    cx_sys(wait4, keeper->runner, NULL, __WALL);
  }
  return event;
}

/* Orphans come to us too, and are simply reaped. */
static bool reap(const struct cx_keeper *keeper, int *status) {
  struct signalfd_siginfo signal;
  cx_sys(read, keeper->child_signals, &signal, sizeof signal);
  bool ended = false;
  int found = 0;
  for (long pid = 0; (pid = cx_sys(wait4, -1, &found, WNOHANG | __WALL)) > 0;) {
    if (pid != keeper->runner) continue;
    if (!ended) *status = found;
    ended = true;
    if (WIFSTOPPED(found)) { /* it asked to be traced by us; a fork server reports the stop */
      cx_sys(kill, pid, SIGKILL);
      cx_sys(wait4, pid, NULL, __WALL);
    }
  }
  return ended;
}

enum cx_event cx_keeper_serve(long micros, int *status, struct cx_obstacle *obstacle) {
  const struct cx_keeper *keeper = cx_state()->keeper;
  struct pollfd waits[] = {{keeper->child_signals, POLLIN, 0}, {keeper->listener, POLLIN, 0}};
  int64_t deadline = cx_micros() + micros;
  enum cx_event event = CX_EVENT_NONE;
  while (event == CX_EVENT_NONE && cx_sys(poll, waits, CX_COUNT(waits), micros / 1000) > 0) {
    if (waits[0].revents) {
      bool ended = reap(keeper, status); /* one signal may stand for both deaths */
      bool orphaned = cx_sys(getppid) != keeper->origin;
      if (orphaned && !ended) cx_sys(kill, keeper->runner, SIGKILL);
      if (orphaned || ended) return orphaned ? CX_EVENT_ORPHANED : CX_EVENT_RUNNER_ENDED;
    }
    if (waits[1].revents & POLLIN) event = answer(keeper, obstacle);
    if (cx_micros() > deadline) break;
  }
  if (event == CX_EVENT_NONE) cx_sealed_mind(keeper->runner);
  return event;
}
