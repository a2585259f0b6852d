/* The origin's child, on its way to the snapshot that the plan calls for. */
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/prefix.h"
#include "afl-plugin/runtime/server/server.h"

enum { WORTH_REFRESHING_MICROS = 150 };

static _Noreturn void become_keeper(const char *place) {
  cx_format(plan()->place, "%s", place);
  plan()->child = CHILD_KEEPER;
  plan()->missed_loops = 0;
  plan()->runs_before = server()->tally->in_place + server()->tally->replaced;
  plan()->lost_to_calls = 0;
  server()->tally->snapshots++;
  keeper_serve();
}

/* Null if a snapshot can be taken here; otherwise the reason, in `text`. */
static const char *find_obstacle(const char *problem, char *text, size_t size) {
  struct cx_outcome outcome = problem ? cx_must_move(problem) : cx_can_carry();
  if (!outcome.action) return NULL;
  cx_append(text, size, "%s", outcome.action == CX_MOVE ? "by then the program " : "");
  cx_append_reason(text, size, outcome);
  return text;
}

static void frozen_at_origin(const char *stop) {
  (void)stop;
  become_keeper(server()->settings.fuzzer.is_deferred ? "init" : "main");
}

static void frozen_at_loop(const char *stop) {
  char why[200] = "";
  enum child starting = CHILD_STARTING;
  (void)stop;
  if (find_obstacle(input_obstacle(), why, sizeof why)) {
    if (!cx_carry_needs_second_look()) plan_stay_at_origin(why);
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
  char why[200] = "";
  int64_t took = cx_micros() - server()->set_out_at;
  if (prefix_fell_short()) plan_retreat();
  if (!cx_startup_may_end_here(&self->call_limit)) {
    cx_format(self->why_limited, "it would hold a socket or /proc/self/maps open");
    plan_retreat();
  }
  if (find_obstacle(NULL, why, sizeof why)) try_earlier(why);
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
  struct cx_outcome outcome = cx_freeze(frozen);
  if (outcome.action) plan_fall_back(outcome);
}

static bool set_out(void) {
  struct cx_outcome outcome = cx_must_move("how the program gets its input is not certain");
  struct stat input;
  server()->set_out_at = cx_micros();
  if (input_identify(&input))
    outcome = cx_startup_trace(&input, plan()->call_limit, server()->settings.fuzzer.is_deferred,
                               frozen_late);
  if (outcome.action)
    plan_stay_at_origin(outcome.what);
  else
    plan()->child = CHILD_TRACED;
  return !outcome.action;
}

void server_follow_plan(void) {
  plan()->ages = false;
  if (plan()->forking)
    cx_close_hidden_fds();
  else if (server()->settings.fuzzer.is_persistent && !plan()->stay_at_origin)
    cx_expect_freeze();
  else if (plan()->stay_at_origin || !set_out())
    freeze(frozen_at_origin);
}

void server_reach_loop(void) {
  if (server() && plan()->child == CHILD_STARTING && cx_sys(getppid) == server()->origin)
    freeze(frozen_at_loop);
}
