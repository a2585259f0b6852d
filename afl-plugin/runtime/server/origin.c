/* The origin: the process that the fuzzer started, frozen where AFL++'s fork server would be.
 *
 * It forks a child as that server would. A child that takes no snapshot is an ordinary forked run,
 * and that is all the fallback there is. */
#include <sys/prctl.h>
#include <sys/wait.h>

#include "afl-plugin/runtime/server/account.h"
#include "afl-plugin/runtime/server/daemon.h"
#include "afl-plugin/runtime/server/limits.h"
#include "afl-plugin/runtime/server/listeners.h"
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/prefix.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/stats.h"
#include "afl-plugin/runtime/server/supervised.h"
#include "afl-plugin/runtime/server/warm-up.h"

extern pid_t fork(void);

/* For a program: libc keeps two signals for itself. */
#define UNBLOCKABLE                                                                                \
  (CX_SIGNAL_BIT(SIGKILL) | CX_SIGNAL_BIT(SIGSTOP) | CX_SIGNAL_BIT(32) | CX_SIGNAL_BIT(33))

enum {
  TICK_MILLIS = 50,
  GRACE_MICROS = 5000000, /* for reaching a snapshot, which the fuzzer does not time */
  STATS_MICROS = 1000000,
};

static void log_complaints(void) {
  for (const char *text = NULL; (text = cx_next_complaint());)
    log_message(&server()->settings, "%s", text);
}

/* Its threads must be reaped first, if we trace them. */
static void kill_and_reap(pid_t child) {
  cx_sys(kill, child, SIGKILL);
  for (long found = 0; found >= 0 && found != child;) found = cx_sys(wait4, -1, NULL, 0);
}

/* A keeper that has left our process group looks after programs that outlive us. */
static _Noreturn void shut_down(pid_t child, int status) {
  if (child && (plan()->child != CHILD_KEEPER || cx_sys(getpgid, child) != child))
    kill_and_reap(child);
  cx_settle(false);
  log_complaints();
  stats_write();
  cx_exit_now(status);
}

static _Noreturn void fail(const char *what, long error) {
  log_message(&server()->settings, "%s%s%s", what, error ? ": " : "",
              error ? cx_error_text(error) : "");
  shut_down(0, 1);
}

static void write_stats_when_due(void) {
  if (cx_micros() < server()->stats_due) return;
  /* Often at first: a short campaign may end by a kill that leaves no time for a last word. */
  server()->stats_pause = CX_MIN(2 * server()->stats_pause + TICK_MILLIS * 500L, STATS_MICROS);
  server()->stats_due = cx_micros() + server()->stats_pause;
  log_complaints();
  stats_write();
}

static void await_request(void *unused) {
  (void)unused;
  while (!wire_is_readable(TICK_MILLIS)) {
    if (cx_take_signal(CX_SIGNAL_BIT(SIGTERM), 0) > 0) shut_down(0, 0);
    write_stats_when_due();
  }
  if (!wire_await_request()) shut_down(0, 0);
  if (server()->may_have_marked_input) input_discard_file();
  server()->may_have_marked_input = false;
  long result = input_deliver();
  if (result < 0) fail("cannot write the input file", result);
  write_stats_when_due();
  plan_next_child();
  warm_up_plan_child();
}

static void mind_slow_child(pid_t pid, bool has_stale_pid) {
  struct plan *plan = server()->plan;
  enum child starting = CHILD_STARTING;
  if (warm_up_is_overdue()) cx_sys(kill, pid, SIGKILL);
  if (cx_micros() - plan->child_start < GRACE_MICROS) return;
  /* A fuzzer that holds the pid of an earlier attempt cannot end this one. */
  if (plan->child == CHILD_TRACED || (has_stale_pid && plan->child == CHILD_ORDINARY))
    cx_sys(kill, pid, SIGKILL);
  else if (atomic_compare_exchange_strong(&plan->child, &starting, CHILD_ORDINARY))
    plan_stay_at_origin("the harness took over 5 seconds to reach its loop");
}

/* A run may stop its parent, or its whole process group. SIGCONT comes unless we put it off. */
static void put_off_watchdog(void) {
  static const struct itimerspec later = {.it_value.tv_nsec = 4 * TICK_MILLIS * 1000000L};
  if (cx_micros() < server()->watchdog_due) return;
  server()->watchdog_due = cx_micros() + TICK_MILLIS * 1000L;
  cx_sys(timer_settime, server()->watchdog, 0, &later, NULL);
}

/* Other children of ours are keepers that have outlived their snapshots. */
static bool has_ended(pid_t pid, int *status) {
  enum { STOPS_AT_A_TIME = 256 }; /* a traced start-up may never end */
  long found = 0;
  for (int stops = 0;
       stops < STOPS_AT_A_TIME && (found = cx_sys(wait4, -1, status, WNOHANG | WUNTRACED)) > 0;
       stops++) {
    if (found == pid && !WIFSTOPPED(*status)) return true;
    if (plan()->child == CHILD_TRACED && cx_tracer_resume(pid, (pid_t)found, *status)) continue;
    if (found != pid && found == cx_keeper_beside_runner() && !WIFSTOPPED(*status) &&
        plan()->child == CHILD_RUNNER && !(WIFEXITED(*status) && !WEXITSTATUS(*status)))
      cx_sys(kill, pid, SIGKILL);
    if (!WIFSTOPPED(*status)) continue;
    if (found != pid || plan()->child == CHILD_KEEPER) {
      cx_sys(kill, found, SIGCONT);
    } else if (server()->settings.fuzzer.is_persistent) { /* which is how an iteration ends */
      kill_and_reap(pid);
      return true;
    }
  }
  return found < 0 || plan()->child == CHILD_LINGERING;
}

static int await_end(pid_t pid) {
  bool has_stale_pid = wire_has_announced();
  int status = 0;
  for (bool has_waited = false;; has_waited = true) {
    put_off_watchdog();
    if (plan()->child == CHILD_ORDINARY && (has_waited || wire_wants_pid_first()))
      wire_announce(pid);
    long signal = cx_supervisor_wait(
        CX_SIGNAL_BIT(SIGCHLD) | CX_SIGNAL_BIT(SIGTERM) | CX_SIGNAL_BIT(SIGCONT),
        plan()->child == CHILD_KEEPER || (plan()->child == CHILD_ORDINARY && wire_has_announced())
            ? TICK_MILLIS * 1000L
            : TICK_MICROS);
    if (signal == SIGTERM || (signal < 0 && wire_fuzzer_is_gone())) shut_down(pid, 0);
    write_stats_when_due();
    if (has_ended(pid, &status)) return status;
    mind_slow_child(pid, has_stale_pid);
    listeners_look(pid);
    if (plan()->child == CHILD_RUNNER) wire_announce_if_running(pid);
    if (plan()->child != CHILD_KEEPER) limits_watch(pid);
  }
}

static void serve_again(void) {
  wire_take_back();
  if (!wire_has_request()) return;
  coverage_clear();
  input_rewind();
}

static void supervise(void *child) {
  struct server *self = server();
  struct plan *plan = self->plan;
  bool was_forking = self->has_fallen_back;
  pid_t pid = *(pid_t *)child;
  if (pid < 0) fail("cannot fork", -EAGAIN);
  int status = await_end(pid);
  struct cx_outcome settled = cx_settle(false);
  if (settled.action) fail(settled.what, settled.error);

  if (plan->child == CHILD_RUNNER && cx_runner_outcome().action >= CX_FORK) {
    plan_give_up(cx_runner_outcome());
    plan->child = CHILD_RETREATED;
  }
  if (plan->farewell == FAREWELL_CLOSED) shut_down(0, 0);
  warm_up_child_has_ended(status);
  if (plan->obstacle.action == CX_FAIL) fail(plan->obstacle.what, plan->obstacle.error);
  plan_child_has_ended();
  if (plan->forking && !was_forking) fallback_announce(&self->settings, plan->obstacle);
  self->has_fallen_back = plan->forking;

  if (plan->child == CHILD_STARTING || plan->child == CHILD_ORDINARY) {
    account_forked_run(cx_micros() - plan->child_start);
    wire_answer(pid, status);
    self->may_have_marked_input = true;
  } else if (plan->child >= CHILD_LINGERING || plan->child == CHILD_TRACED ||
             plan->farewell != FAREWELL_NONE || !wire_settle(pid, status)) {
    serve_again();
  } else if (plan->child == CHILD_RUNNER) {
    plan_runner_is_lost(account_lost_runner(status));
  }
}

bool server_prepare(void) {
  struct cx_outcome obstacle = cx_origin_prepare();
  if (!obstacle.action) obstacle = wire_prepare();
  if (!obstacle.action) obstacle = cx_need_memory(coverage_prepare());
  if (obstacle.action) {
    supervised_refuse(&server()->settings, obstacle);
    fallback_to_afl(&server()->settings, obstacle);
    cx_close_hidden_fds();
    return false;
  }
  input_choose();
  prefix_prepare();
  plan_prepare();
  return true;
}

/* AFL++ attaches the input's shared memory during the handshake, so this cannot be done sooner. */
static void freeze_origin(void *unused) {
  (void)unused;
  input_move_aside();
  const void *maps[] = {coverage_map(), input_map(), coverage_comparisons(), daemon_map()};
  cx_origin_freeze(maps, CX_COUNT(maps), fuzzer_has_foreign_mutator());
  log_complaints();
  supervised_refuse(&server()->settings, cx_supervisor_begin());
  /* A client that the fuzzer kills leaves the daemon's dead processes for someone to reap. */
  if (daemon_is_wanted()) cx_sys(prctl, PR_SET_CHILD_SUBREAPER, 1);
  account_prepare();
  warm_up_prepare();
  server()->threads_lost = CX_MAX(cx_thread_count() - 1, 0);
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
  if (cx_sys(timer_create, CLOCK_MONOTONIC, &event, &server()->watchdog) < 0)
    server()->watchdog = -1;
}

static void begin_child(void *unused) {
  (void)unused;
  cx_channels_renew();
  struct cx_outcome outcome = cx_submit(plan()->child != CHILD_ORDINARY);
  if (outcome.action)
    plan_fall_back((struct cx_outcome){CX_FAIL, 0, outcome.error, outcome.what, NULL});
}

/* The first of all fork handlers, so that the program's own find the child as it would be. */
void origin_begin_child(void) {
  if (!server() || !server()->is_forking) return;
  server()->is_forking = false;
  cx_work_aside(begin_child, NULL);
  cx_sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (cx_sys(getppid) != server()->origin) cx_exit_now(1);
  cx_set_mask(server()->program_mask);
}

void server_serve(void) {
  struct server *self = server();
  self->program_mask = cx_set_mask(~0UL);
  self->origin = (pid_t)cx_sys(getpid);
  self->start_time = cx_clock(CLOCK_REALTIME) / 1000000;
  wire_adopt_request();
  cx_work_aside(freeze_origin, NULL);
  for (;;) {
    cx_work_aside(await_request, NULL);
    cx_expect_program(plan()->child != CHILD_ORDINARY); /* its fork handlers */
    self->is_forking = true;
    pid_t pid = fork();
    cx_expect_program(false);
    if (pid == 0) break;
    self->is_forking = false;
    cx_work_aside(supervise, &pid);
  }
  origin_begin_child(); /* in case `fork` is not libc's */
  /* A handler may have put back the mask that it saw before the fork, which was ours. */
  uint64_t mask = 0;
  cx_sys(rt_sigprocmask, SIG_BLOCK, NULL, &mask, sizeof mask);
  if ((mask | UNBLOCKABLE) == ~0UL) cx_set_mask(self->program_mask);
}
