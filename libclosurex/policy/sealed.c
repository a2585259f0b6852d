/* See policy.h. */
#include "libclosurex/descriptors/channels/channels.h"
#include "libclosurex/emulate/copies.h"
#include "libclosurex/emulate/files.h"
#include "libclosurex/emulate/loan.h"
#include "libclosurex/emulate/mapped-input.h"
#include "libclosurex/memory/keys.h"
#include "libclosurex/memory/regions.h"
#include "libclosurex/memory/room.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/alarm.h"
#include "libclosurex/process/process.h"

#define ON_FILES (CX_ON_FD | CX_MAKES_FD | CX_READS_PATH | CX_NAMES_FILE | CX_CHANGES_FILE)

struct cx_sealed {
  bool is_armed, may_be_quiet, has_tripwire;
  int calls;
  uint64_t frame_mask;
  stack_t frame_stack;
  struct cx_mapped_input mapped_input;
};

/* Signals are blocked between runs so that no handler sees half-restored memory, and none that is
 * left pending meets the next run. With no handler and no mask, a signal can only end the runner,
 * as SIGKILL can at any time. */
static bool may_be_quiet(const ucontext_t *frame) {
  if (!cx_uses(CX_QUIET_RUNS)) return false;
  for (int number = 1; number <= 64; number++) {
    uintptr_t handler = cx_get_action(number).handler;
    bool is_borrowed = number == SIGSYS || number == SIGSEGV || number == SIGBUS;
    bool is_libcs = number == 32 || number == 33; /* which only a call of its own sends */
    if (!is_libcs && handler > (uintptr_t)(is_borrowed ? SIG_DFL : SIG_IGN)) return false;
  }
  /* Renewing a socket can raise a signal. */
  return !*cx_frame_mask(frame) && cx_can_enter_at_once(frame) && cx_channels_are_still();
}

static bool has_tripwire(void) {
  char *pages = cx_uses(CX_TRIPWIRE) ? cx_allocate(CX_TRIPWIRE_PAGES * CX_PAGE, false) : NULL;
  return pages && cx_tripwire_works(pages);
}

bool cx_sealed_prepare(void) {
  bool is_calm = may_be_quiet(cx_state()->frame);
  /* A signal could be meant for a thread that is held. */
  if (cx_kept_threads() && !is_calm) return false;
  /* Another process could be told through shared memory to read the input file. */
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    if (cx_region_is_foreign_shared(region)) return false;
  struct cx_sealed *sealed = cx_uses(CX_SEALING) && cx_uses(CX_HOOKS) ? CX_CREATE(sealed) : NULL;
  if (!sealed || !CX_CAN_DISPATCH || cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_OFF) < 0)
    return false;
  sealed->frame_mask = *cx_frame_mask(cx_state()->frame);
  sealed->frame_stack = cx_state()->frame->uc_stack;
  sealed->may_be_quiet = is_calm;
  sealed->has_tripwire = has_tripwire();
  return cx_loan_prepare() && cx_files_prepare() && cx_threads_prepare_holding();
}

void cx_sealed_begin(const struct cx_input *input) {
  struct cx_sealed *sealed = cx_state()->sealed;
  cx_files_begin(input);
  cx_loan_begin(cx_state()->frame);
  sealed->calls = 0;
  cx_state()->run.is_quiet = sealed->may_be_quiet && !cx_loan_has_grown();
  sealed->mapped_input = (struct cx_mapped_input){0};
  sealed->is_armed = cx_state()->run.is_sealed = true;
  if (sealed->has_tripwire) cx_tripwire_set();
}

static bool concerns_signals(const struct cx_call *call) {
  bool only_asks_for_stack = call->number == SYS_sigaltstack && !call->arg[0];
  return call->effects & (CX_ON_SIGNALS | CX_SETS_TIMER) && !only_asks_for_stack;
}

static struct cx_verdict on_call(const struct cx_call *call) {
  struct cx_sealed *sealed = cx_state()->sealed;
  long result = 0;
  if (cx_kept_threads() && (concerns_signals(call) || call->effects & CX_READS_USAGE))
    return CX_REFUSED;
  if (concerns_signals(call)) cx_state()->run.is_quiet = false;
  if (call->effects & CX_MAPS)
    return cx_mapped_input_serve(&sealed->mapped_input, call, &result) &&
                   !cx_found_no_room(call, result)
               ? cx_answer(result)
               : CX_REFUSED;
  if (call->effects & CX_ON_SIGNALS) return cx_loan_serve(call);
  if (call->number == SYS_futex && call->arg[0] % 4 == 0)
    return cx_threads_wait_on(call->arg[0]) ? CX_REFUSED : cx_answer(0);
  if (!(call->effects & ON_FILES)) return CX_PASSED;
  sealed->calls++;
  return cx_files_serve(call);
}

static void end(const struct cx_call *call, ucontext_t *frame) {
  struct cx_state *state = cx_state();
  uint64_t mask = cx_set_mask(~0UL);
  if (!state->policy) { /* a signal has come first */
    cx_set_mask(mask);
    return;
  }
  state->policy = NULL;
  cx_alarm_cancel();
  state->dispatch.selector = state->run.is_sealed = state->run.is_quiet = false;
  if (call && cx_call_name(call->number))
    state->shared->counters.seal_breaker = (int)call->number + 1;
  if (!cx_files_input()->has_no_file) cx_files_input()->make_real();
  if (state->peer) state->peer->make_real();
  state->sealed->is_armed = false;
  if (!cx_keys_give_up() || !cx_mapped_input_make_real(&state->sealed->mapped_input) ||
      !cx_files_make_real()) {
    cx_retire(cx_must_fork("a run that was served from memory could not be made real", 0,
                           "set CLOSUREX_DISABLE=sealing"));
    cx_exit_now(0);
  }
  cx_loan_return_handlers();
  cx_threads_catch_up();
  cx_loan_end(frame);
}

const struct cx_policy cx_sealed_policy = {CX_READS_PID | CX_READS_USAGE | CX_READS_RANDOM |
                                               CX_READS_CLOCK | ON_FILES | CX_MAPS | CX_ON_SIGNALS |
                                               CX_SETS_TIMER | CX_SETS_UMASK,
                                           on_call, end};

void cx_sealed_finish(void) {
  struct cx_state *state = cx_state();
  *cx_frame_mask(state->frame) = state->sealed->frame_mask;
  state->frame->uc_stack = state->sealed->frame_stack;
  if (!state->run.is_sealed) return;
  state->policy = NULL;
  state->dispatch.selector = false;
  state->run.had_no_fault = state->sealed->has_tripwire && cx_tripwire_is_whole();
  cx_alarm_cancel();
  cx_loan_rewind();
  cx_files_end();
  cx_keys_end_run();
}

int cx_sealed_calls(void) { return cx_state()->run.is_sealed ? cx_state()->sealed->calls : -1; }

bool cx_run_was_quiet(void) { return cx_state()->run.is_unmasked; }

void cx_sealed_disarm(void) {
  struct cx_sealed *sealed = cx_state()->sealed;
  if (cx_state()->run.is_unmasked) cx_set_mask(~0UL);
  cx_state()->run.is_quiet = cx_state()->run.is_unmasked = false;
  if (!sealed || !sealed->is_armed) return;
  cx_copies_forget();
  cx_loan_return_handlers();
  sealed->is_armed = false;
  if (!cx_keys_give_up()) cx_exit_now(0); /* the next runner serves the request */
}
