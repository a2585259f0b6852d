/* See plan.h. Every choice here is about speed: any of them gives the same results. */
#include "afl-plugin/runtime/plan.h"
#include "afl-plugin/runtime/coverage.h"
#include "afl-plugin/runtime/input.h"
#include "afl-plugin/runtime/prefix.h"
#include "afl-plugin/runtime/server.h"
#include "libclosurex/carry.h"
#include "libclosurex/channels/channels.h"
#include "libclosurex/startup.h"

enum {
  MISSED_LOOPS = 3,
  LOST_KEEPERS = 8,
  /* A snapshot that holds a time or random bytes is taken again at least this often, unless that
   * would take over a tenth of the time. */
  FRESH_MICROS = 100000,
  WARM_UP_FORKS = 8, /* what a new runner's first faults and scans cost, in replacements */
  WORTH_REFRESHING_MICROS = 150,
  BLAME_AFTER = 64,

  DEBT_FORKS = 64,
  FIRST_SINGLE_RUNS = 256,
  MOST_SINGLE_RUNS = 16384,
};

static struct plan *plan(void) { return server()->plan; }

void plan_stay_at_origin(const char *why) {
  plan()->stay_at_origin = true;
  cx_format(plan()->why_there, "%s", why);
}

void plan_prepare(void) {
  const struct server *self = server();
  plan()->call_limit = UINT32_MAX;
  cx_format(plan()->place, "none");
  if (self->persistent) return;
  if (self->settings.snapshot == SNAPSHOT_MAIN)
    plan_stay_at_origin("CLOSUREX_SNAPSHOT is main");
  else if (__afl_cmp_map)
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
    cx_blocked(&self->obstacle, "the process that holds the snapshot keeps being killed", 0,
               "give the campaign more memory, or stop the program from killing its parent");
  }
}

void plan_retreat(void) {
  plan()->child = CHILD_RETREATED;
  cx_exit_now(0);
}

void plan_fall_back(const struct cx_obstacle *obstacle) {
  plan()->obstacle = *obstacle;
  plan()->forking = true;
  plan_retreat();
}

static _Noreturn void become_keeper(const char *place) {
  cx_format(plan()->place, "%s", place);
  plan()->child = CHILD_KEEPER;
  plan()->missed_loops = 0;
  plan()->runs_before = server()->tally->in_place + server()->tally->replaced;
  plan()->lost_to_calls = 0;
  server()->tally->snapshots++;
  keeper_serve();
}

static bool can_carry(struct cx_obstacle *obstacle) {
  const void *maps[] = {coverage_map(), __afl_fuzz_ptr, __afl_cmp_map};
  return cx_can_carry(maps, CX_COUNT(maps), obstacle);
}

static void frozen_at_origin(const char *stop) {
  (void)stop;
  become_keeper(server()->deferred ? "init" : "main");
}

static void frozen_at_loop(const char *stop) {
  struct cx_obstacle obstacle;
  enum child starting = CHILD_STARTING;
  (void)stop;
  const char *problem = input_obstacle();
  if (problem) cx_format(obstacle.reason, "by then the program %s", problem);
  if (problem || !can_carry(&obstacle)) {
    if (!cx_carry_needs_second_look()) plan_stay_at_origin(obstacle.reason);
  } else if (atomic_compare_exchange_strong(&plan()->child, &starting, CHILD_KEEPER)) {
    become_keeper("loop");
  }
  /* Its set-up may have had effects, so this run goes on as an ordinary one. */
  plan()->child = CHILD_ORDINARY;
  cx_sys(kill, server()->origin, SIGCHLD);
}

/* Halving finds the last call before the trouble began, near enough, in a few attempts. */
static _Noreturn void try_earlier(const char *why) {
  if (prefix_give_up()) plan_retreat();
  plan()->call_limit = cx_startup_calls() / 2;
  cx_format(plan()->why_limited, "%s", why);
  if (!cx_startup_calls()) plan_stay_at_origin(why);
  plan_retreat();
}

static void frozen_late(const char *stop) {
  struct plan *self = plan();
  struct cx_obstacle obstacle;
  int64_t took = cx_micros() - server()->set_out_at;
  if (prefix_fell_short()) plan_retreat();
  if (!cx_startup_may_end_here(&self->call_limit)) {
    cx_format(self->why_limited, "it would hold a socket or /proc/self/maps open");
    plan_retreat();
  }
  if (!can_carry(&obstacle)) try_earlier(obstacle.reason);
  self->ages = cx_startup_ages();
  if (self->ages && server()->settings.snapshot == SNAPSHOT_AUTO && !prefix_is_held() &&
      took < WORTH_REFRESHING_MICROS) {
    plan_stay_at_origin("start-up is short, and reads the clock or random bytes");
    plan_retreat();
  }
  bool limited = cx_startup_calls() == self->call_limit;
  cx_format(self->why_there, "before %s, after %d system calls%s%s", stop, (int)cx_startup_calls(),
            limited ? "; any later and " : "", limited ? self->why_limited : "");
  become_keeper(prefix_is_held() ? "message" : "late");
}

static void freeze(cx_frozen *frozen) {
  struct cx_obstacle obstacle;
  if (!cx_freeze(frozen, &obstacle)) plan_fall_back(&obstacle);
}

static bool set_out(void) {
  struct cx_obstacle obstacle = {"how the program gets its input is not certain", ""};
  struct stat input;
  if (server()->deferred) cx_channels_allow_in_trace();
  if (input_identify(&input) &&
      cx_startup_trace(&input, plan()->call_limit, frozen_late, &obstacle)) {
    plan()->child = CHILD_TRACED;
    server()->set_out_at = cx_micros();
    return true;
  }
  plan_stay_at_origin(obstacle.reason);
  return false;
}

void plan_follow(void) {
  plan()->ages = false;
  if (plan()->forking)
    cx_close_hidden_fds();
  else if (server()->persistent && !plan()->stay_at_origin)
    cx_expect_freeze();
  else if (plan()->stay_at_origin || !set_out())
    freeze(frozen_at_origin);
}

void plan_reach_loop(void) {
  if (server()->is_child && plan()->child == CHILD_STARTING && cx_sys(getppid) == server()->origin)
    freeze(frozen_at_loop);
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
