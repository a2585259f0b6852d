/* The origin's child, on its way to the snapshot that the plan calls for. */
#include <sys/prctl.h>

#include "afl-plugin/runtime/server/account.h"
#include "afl-plugin/runtime/server/daemon.h"
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/prefix.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/warm-up.h"

/* In microseconds. */
enum {
  WORTH_RETAKING_EVERY_SECOND = 20000,
  WORTH_A_START_UP_FOR_EACH_CRASH = 1000,
  WORTH_SHARING_A_SEED = 5000
};

struct finding {
  struct cx_outcome obstacle;
  const char *personal;
  char why[200];
};

/* False if no snapshot can be taken here. */
static bool examine(struct finding *found, const char *problem, bool ran_freely) {

  /* A set-up may wait, while the only waits of a traced start-up are for the CPU. */
  account_snapshot(ran_freely ? cx_micros() - plan()->child_start : cx_startup_micros());
  *found = (struct finding){0};
  found->obstacle = problem ? cx_must_move(problem) : cx_can_carry(ran_freely, &found->personal);
  if (found->obstacle.action == CX_MOVE) cx_format(found->why, "by then the program ");
  if (found->obstacle.action) cx_append_reason(found->why, sizeof found->why, found->obstacle);
  return !found->obstacle.action;
}

static enum child role_for(const struct finding *found) {
  return found->personal ? CHILD_RUNNER : CHILD_KEEPER;
}

static _Noreturn void take_snapshot(const char *place, const struct finding *found) {
  struct plan *self = plan();
  cx_format(self->place, "%s", place);
  self->personal = found->personal;
  self->child = role_for(found);
  self->missed_loops = self->missed_threads = 0;
  self->kept_threads = cx_kept_threads();
  self->runs_before = server()->tally->in_place + server()->tally->replaced;
  self->lost_to_calls = 0;
  server()->tally->snapshots++;
  if (server()->settings.fuzzer.is_persistent) cx_end_runs_at_a_stop();
  keeper_serve(found->personal);
}

/* What the program has done untraced may have had effects, so this run goes on as it is. */
static void go_on_as_ordinary(void) {
  plan()->child = CHILD_ORDINARY;
  cx_sys(kill, server()->origin, SIGCHLD);
}

static void frozen_at_origin(const char *stop) {
  struct finding found;
  (void)stop;
  if (examine(&found, NULL, false))
    take_snapshot(server()->settings.fuzzer.is_deferred ? "init" : "main", &found);
  if (found.obstacle.action == CX_MOVE) {
    cx_format(plan()->why_limited, "in a handler from pthread_atfork the program %s",
              found.obstacle.what);
    found.obstacle =
        cx_must_fork(plan()->why_limited, 0, "leave that out of the build for fuzzing");
  }
  plan_give_up(found.obstacle);
  go_on_as_ordinary();
}

static void frozen_at_loop(const char *stop) {
  struct finding found;
  enum child starting = plan()->child == CHILD_UNSEEN ? CHILD_UNSEEN : CHILD_STARTING;
  (void)stop;
  if (!examine(&found, input_obstacle(), true))
    (starting == CHILD_UNSEEN ? warm_up_refuse : plan_stay_at_origin)(found.why);
  else if (atomic_compare_exchange_strong(&plan()->child, &starting, role_for(&found)))
    take_snapshot("loop", &found);
  go_on_as_ordinary();
}

static _Noreturn void stay_impersonal(void) {
  plan()->stays_impersonal = true;
  plan_retreat();
}

/* Halving finds the last call before the trouble began, near enough, in a few attempts. */
static _Noreturn void try_earlier(const char *why) {
  if (prefix_give_up()) plan_retreat();
  if (cx_kept_threads()) stay_impersonal();
  plan()->call_limit = cx_startup_calls() / 2;
  cx_format(plan()->why_limited, "%s", why);
  if (!cx_startup_calls()) plan_stay_at_origin(why);
  plan_retreat();
}

static void frozen_late(const char *stop) {
  struct plan *self = plan();
  struct finding found;
  if (prefix_fell_short()) plan_retreat();
  const char *objection = cx_startup_must_end_sooner(&self->call_limit);
  if (objection) {
    cx_format(self->why_limited, "%s", objection);
    plan_retreat();
  }
  int64_t gain = cx_startup_micros_since_pid();
  if (gain >= 0 && gain < WORTH_A_START_UP_FOR_EACH_CRASH && !cx_kept_threads()) stay_impersonal();
  gain = cx_startup_micros_since_drawing();
  if (gain >= 0 && gain < WORTH_SHARING_A_SEED) {
    self->stops_at_random = true;
    plan_retreat();
  }
  if (!examine(&found, NULL, false)) try_earlier(found.why);
  if (cx_startup_knows_second() &&
      cx_clock(CLOCK_PROCESS_CPUTIME_ID) > WORTH_RETAKING_EVERY_SECOND) {
    self->stops_at_time = true;
    plan_retreat();
  }
  self->ages = gain >= 0 || cx_startup_ages();
  self->ends_before_input = cx_equal(stop, "exit");
  self->in_the_way[0] = '\0';
  cx_append_startup_stop(self->in_the_way, sizeof self->in_the_way);
  bool limited = cx_startup_calls() == self->call_limit;
  cx_format(self->why_there, "before %s, after %d system calls%s%s", stop, (int)cx_startup_calls(),
            limited ? "; any later and " : "", limited ? self->why_limited : "");
  take_snapshot(prefix_is_held() ? "message" : "late", &found);
}

/* Each snapshot would wait as long for threads that never rest. */
static void let_threads_settle(void) {
  enum { FIRST_PATIENCE = 1000000, LATER_PATIENCE = 2000 };
  if (!cx_threads_settle(plan()->has_busy_threads ? LATER_PATIENCE : FIRST_PATIENCE))
    plan()->has_busy_threads = true;
}

static void freeze(cx_frozen *frozen) {
  struct cx_outcome outcome = cx_freeze(frozen);
  if (outcome.action == CX_MOVE) plan_retry_threads();
  if (outcome.action) plan_fall_back(outcome);
}

/* Its start-up has run freely, and may have read the clock or random bytes. */
static void frozen_at_listener(const char *stop) {
  struct finding found;
  enum child starting = CHILD_STARTING;
  (void)stop;
  cx_daemon_is_frozen();
  if (!examine(&found, NULL, true) && found.obstacle.action == CX_MOVE)
    daemon_refuse_snapshot(found.obstacle.what);
  else if (found.obstacle.action)
    plan_give_up(found.obstacle);
  else if (atomic_compare_exchange_strong(&plan()->child, &starting, role_for(&found)))
    take_snapshot("listen", &found);
  go_on_as_ordinary();
  cx_daemon_goes_on();
}

static void frozen_after_prefix(const char *stop) {
  struct finding found;
  (void)stop;
  if (prefix_fell_short()) plan_retreat();
  if (cx_daemon_is_frozen() && !cx_startup_must_end_sooner(&plan()->call_limit) &&
      examine(&found, NULL, true))
    take_snapshot("message", &found);
  prefix_give_up();
  plan_retreat();
}

static void trace_prefix(void) {
  enum child starting = CHILD_STARTING;
  struct cx_trace trace = {
      .call_limit = plan()->call_limit, .with_seconds = true, .may_be_personal = true};
  if (atomic_compare_exchange_strong(&plan()->child, &starting, CHILD_TRACED) &&
      !cx_startup_trace(&trace, frozen_after_prefix).action)
    return;
  prefix_give_up();
  plan_retreat();
}

static void freeze_at_listener(void) {
  int death_signal = 0; /* which a fork, or a change of user, has cleared */
  cx_sys(prctl, PR_GET_PDEATHSIG, &death_signal);
  if (!death_signal) cx_sys(prctl, PR_SET_PDEATHSIG, SIGKILL);
  plan()->ages = !server()->settings.is_seeded;
  cx_format(plan()->why_there, "CLOSUREX_CONNECT is set");
  if (prefix_set_out_with_daemon())
    trace_prefix();
  else
    freeze(frozen_at_listener);
}

static bool set_out(void) {
  struct cx_outcome outcome =
      cx_must_move(server()->settings.fuzzer.is_other
                       ? "CLOSUREX_INPUT_FILE does not name the fuzzer's input file"
                       : "how the program gets its input is not certain");
  struct cx_trace trace = {.call_limit = plan()->call_limit,
                           .with_channels = server()->settings.fuzzer.is_deferred,
                           .with_random_bytes = !plan()->stops_at_random,
                           .with_seconds = !plan()->stops_at_time,
                           .may_be_personal = !plan()->stays_impersonal};
  plan()->child = CHILD_TRACED; /* first, since the origin may have to be the tracer */
  if (input_identify(&trace.input)) outcome = cx_startup_trace(&trace, frozen_late);
  if (!outcome.action) return true;
  plan()->child = CHILD_STARTING;
  plan_stay_at_origin(outcome.what);
  return false;
}

void server_follow_plan(void) {
  bool is_ordinary = plan()->child == CHILD_ORDINARY;
  daemon_start(is_ordinary ? NULL : freeze_at_listener);
  if (is_ordinary) {
    cx_close_hidden_fds();
    cx_shed();
    return;
  }
  plan()->ages = plan()->ends_before_input = false;
  if (daemon_is_wanted() || (plan()->awaits_loop && !plan()->stay_at_origin))
    cx_expect_program(true);
  else if (plan()->stay_at_origin || !set_out()) {
    let_threads_settle();
    freeze(frozen_at_origin);
  }
}

static bool is_bound_for_loop(void) {
  return server() && plan()->awaits_loop &&
         (plan()->child == CHILD_STARTING || plan()->child == CHILD_UNSEEN) &&
         cx_sys(getppid) == server()->origin;
}

bool server_await_threads(void) {
  if (!is_bound_for_loop() || cx_thread_count() <= 1) return false;
  let_threads_settle();
  return true;
}

void server_reach_loop(void) {
  if (is_bound_for_loop()) freeze(frozen_at_loop);
}
