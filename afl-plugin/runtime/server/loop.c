/* The control loop: what a runner does, run after run. */
#include "afl-plugin/runtime/server/account.h"
#include "afl-plugin/runtime/server/daemon.h"
#include "afl-plugin/runtime/server/limits.h"
#include "afl-plugin/runtime/server/plan.h"
#include "afl-plugin/runtime/server/prefix.h"
#include "afl-plugin/runtime/server/sealing.h"
#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/warm-up.h"

static _Noreturn void leave(enum farewell why) {
  server()->plan->farewell = why;
  cx_exit_now(0);
}

static void deliver_input(void) {
  long result = daemon_is_wanted() ? 0 : input_deliver();
  if (result == 0) return;
  cx_retire(
      (struct cx_outcome){CX_FAIL, .error = (int)result, .what = "cannot write the input file"});
  cx_exit_now(0);
}

static bool restore(bool is_first) {
  if (is_first && cx_uses(CX_PREFAULT)) coverage_populate();
  bool restored = cx_restore() && limits_start_afresh();
  account_restore_ends();
  if (restored && server()->settings.check) cx_check();
  return restored;
}

static void restore_again(void) {
  if (!cx_restore()) leave(FAREWELL_MOVE);
  coverage_clear();
}

/* Only a sealed run can be known not to have read it. Asking the kernel is for the first few. */
static void note_use_of_input(void) {
  enum { FIRST_FEW = 64 };
  struct tally *tally = server()->tally;
  if (tally->input_was_read) return;
  bool is_sealed = cx_sealed_calls() >= 0;
  tally->input_was_read =
      cx_counters()->input_was_used || (tally->in_place < FIRST_FEW && input_was_read());
  tally->never_read += is_sealed || plan()->ends_before_input;
}

static int run(bool is_first) {
  struct cx_input *input = is_first ? NULL : sealing_offer();
  if (input)
    input->make_real = deliver_input;
  else
    deliver_input();
  daemon_mark_run();
  coverage_replay();
  prefix_run_begins();
  wire_run_begins();
  warm_up_run_begins(is_first);
  int status = cx_run(input);
  cx_daemon_run_ends(status);
  if (input) sealing_account();
  note_use_of_input();
  return status;
}

void control_loop(void) {
  limits_start_afresh();
  for (bool is_first = true;; is_first = false) {
    if (!wire_await_request()) leave(FAREWELL_CLOSED);
    /* The fuzzer's signal was meant for the last run. */
    if (wire_follows_timeout()) cx_drop_pending_signals();
    if (cx_threads_need_restoring(wire_follows_timeout() || sealing_is_due())) restore_again();
    if (daemon_is_stale() || plan_needs_move()) leave(FAREWELL_MOVE);

    bool is_last = account_run_begins() || plan_ends_runner();
    int status = run(is_first);
    limits_check_peak();
    wire_run_ends(status);
    account_run_ends();

    /* If we end here, the keeper reports the run and forks another runner. */
    if (is_last || !restore(is_first) || !wire_report()) cx_exit_now(status);
    server()->tally->in_place++;
  }
}
