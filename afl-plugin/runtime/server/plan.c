/* See plan.h. Every choice here is about speed: any of them gives the same results. */
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/account.h"
#include "afl-plugin/runtime/server/prefix.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/warm-up.h"

enum {
  MISSED_LOOPS = 3,
  LOST_KEEPERS = 8,
  /* A snapshot that may hold random bits is taken again: soon at first, and in the end so seldom
   * that it costs a two-hundredth of the time. */
  FIRST_LIFETIME = 50000,
  LIFETIME_COSTS = 200,
  DEADLINE_COSTS = 8, /* snapshots, for a deadline to be worth taking them again */
  BLAME_AFTER = 64,
  SHORT_LIFE = 16, /* runs */
};

void plan_stay_at_origin(const char *why) {
  plan()->stay_at_origin = true;
  cx_format(plan()->why_there, "%s", why);
}

static void aim_for_input(void) {
  const struct server *self = server();
  plan()->awaits_loop = false;
  if (self->settings.snapshot == SNAPSHOT_MAIN)
    plan_stay_at_origin("CLOSUREX_SNAPSHOT is main");
  else if (!cx_uses(CX_LATE_SNAPSHOT))
    plan_stay_at_origin("CLOSUREX_DISABLE has late-snapshot");
  else if (coverage_comparisons())
    plan_stay_at_origin("CmpLog must see the comparisons of start-up too");
  else if (input_is_mapped())
    plan_stay_at_origin("the program has mapped its input");
}

void plan_prepare(void) {
  plan()->call_limit = UINT32_MAX;
  cx_format(plan()->place, "none");
  if (server()->settings.rolls_back && fuzzer_has_other_servers()) cx_rollback_take_turns();
  plan()->awaits_loop = server()->settings.fuzzer.is_persistent;
  if (!plan()->awaits_loop) aim_for_input();
}

void plan_next_child(void) {
  cx_next_generation();
  plan()->child = plan()->forking || account_prefers_forking() ? CHILD_ORDINARY : CHILD_STARTING;
  plan()->farewell = FAREWELL_NONE;
  plan()->child_start = cx_micros();
  plan()->expiry = plan()->renewal = 0;
}

void plan_child_has_ended(void) {
  struct plan *self = plan();
  if (self->child == CHILD_TRACED && cx_counters()->has_traced_threads && !self->stays_impersonal)
    self->stays_impersonal = true; /* one may have been spinning for another */
  else if (self->child == CHILD_TRACED && !prefix_give_up())
    plan_stay_at_origin("start-up crashed, or took over 5 seconds");
  if (self->child == CHILD_STARTING && ++self->missed_loops == MISSED_LOOPS)
    aim_for_input(); /* it ends, or stops itself, before it reaches __AFL_LOOP */
  if (self->child == CHILD_KEEPER && ++self->lost_keepers == LOST_KEEPERS) {
    self->forking = true;
    self->obstacle =
        cx_must_fork("the process that holds the snapshot keeps being killed", 0,
                     "give the campaign more memory, or stop the program from killing its parent");
  }
}

static void say_lingering(void) {
  plan()->child = CHILD_LINGERING;
  cx_sys(kill, server()->origin, SIGCHLD);
}

void plan_retreat(void) {
  plan()->child = CHILD_RETREATED;
  cx_keeper_leave(say_lingering);
}

/* A thread may only have been caught at a bad moment. */
void plan_retry_threads(void) {
  struct plan *self = plan();
  if (++self->missed_threads >= MISSED_LOOPS)
    plan_fall_back(cx_must_fork("a thread that is older than the snapshot cannot be stopped", 0,
                                "let it take signal 33, or start it later"));
  plan_retreat();
}

/* Most programs join their threads at the end, say, which would cost every run a new start-up. */
void plan_runner_is_lost(int cause) {
  struct plan *self = plan();
  uint64_t runs = server()->tally->in_place + server()->tally->replaced;
  if (cause != CX_CAUSE_CRASH && cause != CX_CAUSE_KILLED &&
      ++self->lost_start_ups > runs / SHORT_LIFE)
    self->stays_impersonal = true;
}

void plan_give_up(struct cx_outcome obstacle) {
  plan()->obstacle = obstacle;
  plan()->forking = obstacle.action == CX_FORK;
}

void plan_fall_back(struct cx_outcome obstacle) {
  plan_give_up(obstacle);
  plan_retreat();
}

/* A wait's deadline is moved on for each run, but the program may hold a copy against the clock, as
 * C++'s wait_for() does. */
void plan_heed_deadlines(void) {
  int64_t now = cx_micros();
  int64_t left = cx_threads_deadline(DEADLINE_COSTS * (now - plan()->child_start));
  plan()->renewal = left ? now + left / 2 : 0;
}

static bool is_renewal_due(void) { return plan()->renewal && cx_micros() > plan()->renewal; }

bool plan_ends_runner(void) {
  return warm_up_ends_runner() || (wire_uses_futex() && is_renewal_due());
}

bool plan_needs_move(void) {
  struct plan *self = plan();
  if (is_renewal_due() && !wire_has_announced()) return true;
  if (warm_up_needs_errand()) return true;
  if (account_prefers_forking() || !cx_startup_is_on_time() || prefix_needs_move()) return true;
  if (!cx_startup_is_current(&self->call_limit)) {
    cx_format(self->why_limited, "it would hold a file that changes");
    return true;
  }
  if (!self->ages) return false;
  int64_t now = cx_micros(), cost = now - self->child_start;
  if (self->expiry) return now > self->expiry;
  self->lifetime = CX_MAX(CX_MIN(2 * self->lifetime, LIFETIME_COSTS * cost), FIRST_LIFETIME);
  self->expiry = now + CX_MAX(self->lifetime, 10 * cost);
  return false;
}

/* Say, a run that unmaps a file which start-up mapped. From the origin, both are the run's own. */
bool plan_blames_late_snapshot(void) {
  struct plan *self = plan();
  uint64_t runs = server()->tally->in_place + server()->tally->replaced - self->runs_before;
  if (!cx_startup_calls() || server()->settings.snapshot != SNAPSHOT_AUTO ||
      ++self->lost_to_calls < BLAME_AFTER || self->lost_to_calls < runs / 2)
    return false;
  plan_stay_at_origin("most runs change start-up's mappings in a way that cannot be undone");
  return true;
}
