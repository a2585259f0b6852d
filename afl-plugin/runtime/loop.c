/* The control loop: what a runner does, run after run. */
#include "afl-plugin/runtime/coverage.h"
#include "afl-plugin/runtime/input.h"
#include "afl-plugin/runtime/limits.h"
#include "afl-plugin/runtime/plan.h"
#include "afl-plugin/runtime/prefix.h"
#include "afl-plugin/runtime/sealing.h"
#include "afl-plugin/runtime/server.h"
#include "afl-plugin/runtime/wire.h"
#include "libclosurex/channels/channels.h"
#include "libclosurex/sealed/sealed.h"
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

static void set_stage(void) {
  coverage_replay();
  prefix_run_begins();
  cx_channels_renew();
}

static int run(void) {
  deliver_input();
  set_stage();
  wire_run_begins();
  cx_startup_replay_output();
  return cx_run();
}

/* Until a sealed run has ended well, the fuzzer learns nothing of it. */
static int run_sealed(void) {
  set_stage();
  int status = sealing_try();
  if (status == CX_SEAL_BROKEN) {
    if (!restore(false)) cx_exit_now(0); /* the next runner serves the request */
    return run();
  }
  wire_run_begins();
  cx_startup_replay_output();
  cx_sealed_write_output();
  return status;
}

void control_loop(void) {
  limits_start_afresh();
  for (bool is_first = true;; is_first = false) {
    if (!wire_await_request()) leave(FAREWELL_CLOSED);
    /* The fuzzer's signal was meant for the last run. */
    if (wire_follows_timeout()) cx_drop_pending_signals();
    if (plan_needs_move()) leave(FAREWELL_MOVE);

    bool is_last = plan_skips_restore();
    int status = !is_first && sealing_is_worth_trying() ? run_sealed() : run();
    limits_check_peak();
    wire_run_ends(status);

    /* If we end here, the keeper reports the run and forks another runner. */
    if (is_last || !restore(is_first) || !wire_report()) cx_exit_now(status);
    server()->tally->in_place++;
  }
}
