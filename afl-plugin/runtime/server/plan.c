/* See plan.h. Every choice here is about speed: any of them gives the same results. */
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/prefix.h"
#include "afl-plugin/runtime/server/server.h"

enum {
  MISSED_LOOPS = 3,
  LOST_KEEPERS = 8,
  /* A snapshot that holds a time or random bytes is taken again at least this often, unless that
   * would take over a tenth of the time. */
  FRESH_MICROS = 100000,
  WARM_UP_FORKS = 8, /* what a new runner's first faults and scans cost, in replacements */
  BLAME_AFTER = 64,

  DEBT_FORKS = 64,
  FIRST_SINGLE_RUNS = 256,
  MOST_SINGLE_RUNS = 16384,
};

void plan_stay_at_origin(const char *why) {
  plan()->stay_at_origin = true;
  cx_format(plan()->why_there, "%s", why);
}

void plan_prepare(void) {
  const struct server *self = server();
  plan()->call_limit = UINT32_MAX;
  cx_format(plan()->place, "none");
  if (self->settings.fuzzer.is_persistent) return;
  if (self->settings.snapshot == SNAPSHOT_MAIN)
    plan_stay_at_origin("CLOSUREX_SNAPSHOT is main");
  else if (!cx_uses(CX_LATE_SNAPSHOT))
    plan_stay_at_origin("CLOSUREX_DISABLE has late-snapshot");
  else if (coverage_comparisons())
    plan_stay_at_origin("CmpLog must see the comparisons of start-up too");
  else if (input_is_mapped())
    plan_stay_at_origin("the program has mapped its input");
}

void plan_next_child(void) {
  cx_next_generation();
  plan()->child = plan()->forking ? CHILD_ORDINARY : CHILD_STARTING;
  plan()->farewell = FAREWELL_NONE;
  plan()->child_start = cx_micros();
  plan()->expiry = 0;
}

void plan_child_has_ended(void) {
  struct plan *self = plan();
  if (self->child == CHILD_TRACED && !prefix_give_up())
    plan_stay_at_origin("start-up crashed, or took over 5 seconds");
  if (self->child == CHILD_STARTING && ++self->missed_loops == MISSED_LOOPS)
    plan_stay_at_origin("the program ends before it reaches __AFL_LOOP");
  if (self->child == CHILD_KEEPER && ++self->lost_keepers == LOST_KEEPERS) {
    self->forking = true;
    self->obstacle =
        cx_must_fork("the process that holds the snapshot keeps being killed", 0,
                     "give the campaign more memory, or stop the program from killing its parent");
  }
}

void plan_retreat(void) {
  plan()->child = CHILD_RETREATED;
  cx_exit_now(0);
}

void plan_fall_back(struct cx_outcome obstacle) {
  plan()->obstacle = obstacle;
  plan()->forking = obstacle.action == CX_FORK;
  plan_retreat();
}

bool plan_needs_move(void) {
  struct plan *self = plan();
  if (prefix_needs_move()) return true;
  if (!cx_startup_is_current(&self->call_limit)) {
    cx_format(self->why_limited, "it would hold a file that changes");
    return true;
  }
  if (!self->ages) return false;
  int64_t now = cx_micros();
  if (self->expiry) return now > self->expiry;
  int64_t cost = now - self->child_start + WARM_UP_FORKS * cx_replacement_cost();
  self->expiry = now + CX_MAX(10 * cost, FRESH_MICROS);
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

bool plan_skips_restore(void) {
  plan()->was_single_run = plan()->single_runs > 0;
  plan()->single_runs -= plan()->was_single_run;
  return plan()->was_single_run;
}

void plan_account_restore(int64_t micros) {
  struct plan *self = plan();
  int64_t fork = cx_replacement_cost(), saved = cx_forked_run_cost();
  /* One long restore may only mean that another process had the CPU. */
  self->debt = CX_MAX(self->debt + CX_MIN(micros - saved, 2 * fork), 0);
  self->paying_runs = self->debt ? 0 : self->paying_runs + 1;
  if (self->paying_runs == FIRST_SINGLE_RUNS) self->next_single_runs = 0;
  if (self->debt < DEBT_FORKS * fork || server()->settings.check) return;
  self->debt = 0;
  self->single_runs = CX_MAX(self->next_single_runs, (uint64_t)FIRST_SINGLE_RUNS);
  self->next_single_runs = CX_MIN(2 * self->single_runs, (uint64_t)MOST_SINGLE_RUNS);
}
