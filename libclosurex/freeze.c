/* The kernel saves every register, the FPU, the signal mask and the signal stack when it delivers a
 * signal, and one rt_sigreturn brings all that back. So the snapshot's CPU state is a signal frame,
 * which lies on a stack of ours that nothing restores and no run reaches. */
#include "libclosurex/freeze.h"
#include "libclosurex/state.h"

/* A handler that jumps out leaves such a stack switched off, which shows that it ran. */
#define AUTO_DISARM ((int)(1U << 31))

struct cx_freezer {
  cx_frozen *frozen;
  const char *stop;
  struct cx_action action; /* the program's own */
  stack_t stack;
  uint64_t blocked; /* SIGSYS, if the program had it blocked */
};

long cx_freeze_arm(cx_signal_handler *handler, cx_frozen *frozen) {
  struct cx_state *state = cx_state();
  struct cx_freezer *freezer = state->freezer ? state->freezer : CX_CREATE(freezer);
  if (!freezer) return -ENOMEM;
  if (cx_has_shadow_stack()) return -EOPNOTSUPP;
  freezer->frozen = frozen;
  stack_t stack = {.ss_sp = (void *)state->signal_stack.start,
                   .ss_flags = AUTO_DISARM,
                   .ss_size = cx_size(state->signal_stack)};
  long result = cx_sys(sigaltstack, &stack, &freezer->stack);
  if (result < 0) return result;
  struct cx_action action = {(uintptr_t)handler, SA_SIGINFO | SA_ONSTACK | CX_HAS_RESTORER,
                             cx_signal_return, ~0UL};
  uint64_t signal = CX_SIGNAL_BIT(SIGSYS);
  result = cx_sys(rt_sigaction, SIGSYS, &action, &freezer->action, sizeof signal);
  cx_sys(rt_sigprocmask, SIG_UNBLOCK, &signal, &freezer->blocked, sizeof signal);
  freezer->blocked &= signal;
  return result;
}

stack_t *cx_freeze_program_stack(void) { return &cx_state()->freezer->stack; }

void cx_freeze_disarm(void) {
  const struct cx_freezer *freezer = cx_state()->freezer;
  cx_sys(rt_sigaction, SIGSYS, &freezer->action, NULL, sizeof(uint64_t));
  cx_sys(sigaltstack, &freezer->stack);
  cx_sys(rt_sigprocmask, SIG_BLOCK, &freezer->blocked, NULL, sizeof(uint64_t));
}

static void stay_frozen(void *context) {
  const struct cx_freezer *freezer = context;
  struct cx_state *state = cx_state();
  cx_freeze_disarm();
  freezer->frozen(freezer->stop);
  cx_enter_program(state->frame, &state->way_back);
}

void cx_freeze_at(ucontext_t *frame, const char *stop) {
  struct cx_state *state = cx_state();
  frame->uc_stack = state->freezer->stack;
  *(uint64_t *)&frame->uc_sigmask |= state->freezer->blocked;
  state->frame = frame;
  state->freezer->stop = stop;
  state->gate_open = false;
  cx_work_aside(stay_frozen, state->freezer);
  __builtin_unreachable();
}

static void freeze_here(int number, siginfo_t *info, void *frame) {
  (void)number;
  (void)info;
  cx_freeze_at(frame, NULL);
}

bool cx_freeze(cx_frozen *frozen, struct cx_obstacle *obstacle) {
  long result = cx_freeze_arm(freeze_here, frozen);
  if (result == 0) {
    result = cx_sys(tkill, cx_sys(gettid), SIGSYS);
    if (result < 0) cx_freeze_disarm();
  }
  return result == 0 || cx_blocked(obstacle, "catching the program in a signal frame", result,
                                   "allow sigaltstack and tkill, and switch off shadow stacks");
}

void cx_expect_freeze(void) { cx_state()->gate_open = true; }
