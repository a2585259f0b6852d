/* The kernel saves every register, the FPU, the signal mask and the signal stack when it delivers a
 * signal, and one rt_sigreturn brings all that back. So the snapshot's CPU state is a signal frame,
 * which lies on a stack of ours that nothing restores and no run reaches. */
#include "libclosurex/emulate/loan.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/process.h"

static void stay_frozen(void *stop) {
  struct cx_state *state = cx_state();
  state->frozen(stop);
  cx_threads_let_go();
  cx_enter_program(state->frame, &state->run.way_back);
}

void cx_freeze_at(ucontext_t *frame, const char *stop) {
  struct cx_state *state = cx_state();
  cx_loan_end(frame);
  state->frame = frame;
  state->carried_micros = cx_clock(CLOCK_PROCESS_CPUTIME_ID);
  state->carried_thread_micros = cx_clock(CLOCK_THREAD_CPUTIME_ID);
  state->gate.is_open = false;
  cx_work_aside(stay_frozen, (void *)stop);
  __builtin_unreachable();
}

static void freeze_here(int number, siginfo_t *info, void *frame) {
  (void)number;
  (void)info;
  cx_freeze_at(frame, NULL);
}

struct cx_outcome cx_freeze(cx_frozen *frozen) {
  if (!cx_threads_gather()) return cx_must_move("has a thread that cannot be stopped");
  CX_TRY(cx_need_memory(cx_loan_prepare()));
  cx_state()->frozen = frozen;
  long result = cx_has_shadow_stack() ? -EOPNOTSUPP : cx_loan_begin(NULL);
  if (result == 0) {
    cx_set_mask(~CX_SIGNAL_BIT(SIGSYS));
    result = cx_loan_borrow_handlers(freeze_here);
    if (result == 0) result = cx_sys(tkill, cx_sys(gettid), SIGSYS);
  }
  return result == 0 ? CX_OK
                     : cx_must_fork("catching the program in a signal frame", result,
                                    "allow sigaltstack and tkill, and switch off shadow stacks");
}

void cx_expect_program(bool is_expected) {
  cx_state()->gate.is_open = cx_state()->expects_program = is_expected;
}
