/* The control loop: what a runner does, run after run. */
#include "afl-plugin/runtime/coverage.h"
#include "afl-plugin/runtime/input.h"
#include "afl-plugin/runtime/limits.h"
#include "afl-plugin/runtime/plan.h"
#include "afl-plugin/runtime/prefix.h"
#include "afl-plugin/runtime/server.h"
#include "afl-plugin/runtime/wire.h"
#include "libclosurex/channels/channels.h"
#include "libclosurex/startup.h"

static _Noreturn void leave(enum farewell why) {
  server()->plan->farewell = why;
  cx_exit_now(0);
}

static void deliver_input(void) {
  long result = input_deliver();
  if (result == 0) return;
  cx_format(server()->plan->obstacle.reason, "cannot write the input file: %s",
            cx_error_text(result));
  leave(FAREWELL_FATAL);
}

static bool restore(bool is_first) {
  int64_t start = cx_micros();
  if (is_first) coverage_populate();
  bool restored = cx_restore() && limits_start_afresh();
  plan_account_restore(cx_micros() - start);
  if (restored && server()->settings.check) cx_check();
  return restored;
}

void control_loop(void) {
  limits_start_afresh();
  for (bool is_first = true;; is_first = false) {
    if (!wire_await_request()) leave(FAREWELL_CLOSED);
    if (wire_follows_timeout())
      cx_drop_pending_signals(); /* the fuzzer's, meant for the last run */
    if (plan_needs_move()) leave(FAREWELL_MOVE);
    deliver_input();

    bool is_last = plan_skips_restore();
    coverage_replay();
    prefix_run_begins();
    wire_run_begins();
    cx_channels_renew();
    cx_startup_replay_output();
    int status = cx_run();
    limits_check_peak();
    wire_run_ends(status);

    /* If we end here, the keeper reports the run and forks another runner. */
    if (is_last || !restore(is_first) || !wire_report()) cx_exit_now(status);
    server()->tally->in_place++;
  }
}
