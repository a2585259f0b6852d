/* With syscall user dispatch (Linux 5.11), a call that has missed the hooks becomes a SIGSYS, and
 * is sent through the gate from there. Any other signal ends the policy before the program gets it.
 * Where the kernel has no dispatch, tracer.c sends a start-up's SIGSYS. */
#include "libclosurex/core/threads.h"
#include "libclosurex/emulate/loan.h"
#include "libclosurex/intercept/intercept.h"

static void on_call(const siginfo_t *info, ucontext_t *frame) {
  struct cx_state *state = cx_state();
  bool is_native = info->si_arch == CX_AUDIT_ARCH;
  bool is_knock = CX_FRAME_PC(frame) == (uintptr_t)cx_knock_end;
  struct cx_call call = {.number = info->si_syscall, {CX_FRAME_ARG(frame, 0)}};
  if (info->si_code == CX_FROM_TRACER) call.arg[0] = (uintptr_t)info->si_call_addr;
  if (!is_knock) cx_frame_repeat_call(frame, &call);
  if (!is_native) call.number = -1;
  enum cx_return from_gate = cx_frame_come_back(frame, &state->dispatch.diversion);
  if (from_gate == CX_BACK_SERVED) return;
  bool ends = is_knock || !is_native || from_gate == CX_BACK_UNSERVED || state->dispatch.must_end ||
              !state->gate.is_open;
  if (!is_knock && is_native) cx_frame_divert(frame, ends ? NULL : &state->dispatch.diversion);
  if (ends) state->policy->end(&call, frame);
}

static void on_signal(int number, siginfo_t *info, void *context) {
  struct cx_state *state = cx_state();
  ucontext_t *frame = context;
  if (number == SIGSYS && (info->si_code == CX_FROM_DISPATCH || info->si_code == CX_FROM_TRACER)) {
    state->shared->counters.trapped_calls++;
    on_call(info, frame);
    return;
  }
  bool is_alarm = number == CX_STOP_SIGNAL && info->si_code == CX_FROM_ALARM;
  if (is_alarm && state->run.is_closing) return;
  /* A fault comes again when its instruction does. Any other signal must be sent again. */
  bool is_fault = info->si_code > 0 &&
                  (number == SIGSEGV || number == SIGBUS || number == SIGFPE || number == SIGILL);
  if (!is_fault && !is_alarm &&
      cx_sys(rt_tgsigqueueinfo, cx_sys(getpid), cx_sys(gettid), number, info) < 0)
    cx_sys(tkill, cx_sys(gettid), number);
  if (!state->policy) { /* between two quiet runs, where it ends the runner */
    cx_loan_return_handlers();
  } else if (!state->dispatch.way_back) {
    state->policy->end(is_fault ? &(struct cx_call){.number = CX_FAULT} : NULL, frame);
  } else if (is_fault) { /* the call has a bad pointer, and is refused */
    CX_FRAME_PC(frame) = (uintptr_t)cx_go_back;
    CX_FRAME_ARG(frame, 0) = false;
    CX_FRAME_ARG(frame, 1) = (long)state->dispatch.way_back;
  } else { /* the call that is being served comes first */
    state->dispatch.must_end = true;
    *cx_frame_mask(frame) |= CX_SIGNAL_BIT(number);
  }
}

static long ask_kernel(void) {
  if (!CX_CAN_DISPATCH) return -EINVAL;
  return cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_ON, cx_own_calls_start,
                cx_own_calls_end - cx_own_calls_start, &cx_state()->dispatch.selector);
}

static long ask_kernel_or_tracer(void) { return ask_kernel() == 0 ? 0 : cx_tracer_invite(); }

static long prepare(long (*switch_on)(void)) {
  struct cx_state *state = cx_state();
  long result = state->dispatch.is_on ? 0 : switch_on();
  state->dispatch.switch_on = switch_on;
  state->dispatch.is_on = result == 0;
  return result < 0 ? result : cx_loan_borrow_handlers(on_signal);
}

long cx_dispatch_prepare(void) { return prepare(ask_kernel); }

long cx_dispatch_prepare_start_up(void) { return prepare(ask_kernel_or_tracer); }

void cx_dispatch_begin(const struct cx_policy *policy) {
  struct cx_state *state = cx_state();
  state->dispatch.must_end = false;
  state->policy = policy;
  state->dispatch.selector = true;
  state->gate.is_open = true;
}
