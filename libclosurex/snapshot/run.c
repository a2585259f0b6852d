/* Starts the program: for its start-up, and for each run. Then restores it. */
#include "libclosurex/core/remote.h"
#include "libclosurex/descriptors/channels/channels.h"
#include "libclosurex/emulate/early-input.h"
#include "libclosurex/emulate/loan.h"
#include "libclosurex/intercept/intercept.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/process.h"

struct cx_outcome cx_startup_trace(const struct cx_trace *trace, cx_frozen *frozen) {
  if (cx_thread_count() != 1) return cx_must_move("a fork handler has started a thread");
  if (cx_has_shadow_stack() || !cx_loan_prepare() || cx_loan_begin(NULL) < 0)
    return cx_must_move("start-up cannot be traced");
  bool can_trap = cx_dispatch_prepare_start_up() == 0;
  if (!can_trap || !cx_startup_begin(trace) || !cx_startup_guard_clocks(trace->with_seconds)) {
    cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_OFF);
    cx_state()->dispatch.is_on = false;
    cx_loan_end(NULL);
    return cx_must_move(can_trap ? "there is no memory to trace start-up with"
                                 : "this kernel has no syscall user dispatch, and ptrace is "
                                   "refused; allow ptrace, and use no debugger");
  }
  cx_state()->frozen = frozen;
  cx_startup_set_out();
  cx_dispatch_begin(&cx_startup_policy);
  return CX_OK;
}

int cx_run(const struct cx_input *input) {
  /* A sealed run cannot reach them. */
  if ((!cx_state()->run.is_sealed || !cx_channels_are_still()) &&
      !(cx_state()->peer && cx_state()->peer->on_call))
    cx_channels_renew();
  cx_startup_replay_output();
  if (input && cx_threads_are_parked() && cx_dispatch_prepare() == 0) {
    cx_sealed_begin(input);
    cx_dispatch_begin(&cx_sealed_policy);
    int status = cx_enter_run();
    cx_sealed_finish();
    return status;
  }
  cx_state()->run.is_sealed = false;
  cx_sealed_disarm();
  if (input) input->make_real();
  if (!cx_early_input_open()) {
    cx_retire(cx_must_fork("opening the input for a run", 0, "set CLOSUREX_SNAPSHOT=main"));
    cx_exit_now(0);
  }
  return cx_enter_run();
}

bool cx_restore(void) {
  struct cx_shared *shared = cx_state()->shared;
  CX_EACH_KIND(kind) {
    if (cx_noted(CX_NOTE_RETIRED)) return false;
    struct cx_outcome outcome = kind->restore ? kind->restore() : CX_OK;
    if (outcome.action) return cx_retire(outcome);
  }
  cx_zero(&shared->notes, sizeof shared->notes);
  shared->counters.restores++;
  shared->counters.changed_pages += cx_state()->run.pages_changed;
  return true;
}

void cx_check(void) {
  cx_sealed_disarm();
  cx_state()->shared->difference[0] = '\0';
  CX_EACH_KIND(kind) if (kind->check_self) kind->check_self();
  cx_ask_keeper(CX_ASK_CHECK);
}
