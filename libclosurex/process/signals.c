/* Restores signal state. All signals are blocked whenever this code runs. */
#include <sys/time.h>

#include "libclosurex/core/state.h"
#include "libclosurex/process/process.h"

enum { SIGNALS = 64 };

struct cx_signals {
  uint64_t one_shot; /* handlers that the kernel resets by itself */
  struct cx_action actions[SIGNALS + 1];
};

/* With such an action the kernel would reap runners before the keeper learns their status. */
static bool hides_children(const struct cx_action *action) {
  return action->handler == (uintptr_t)SIG_IGN || action->flags & (SA_NOCLDWAIT | SA_NOCLDSTOP);
}

static struct cx_outcome save(void) {
  struct cx_signals *signals = CX_CREATE(signals);
  if (!signals) return cx_need_memory(false);
  for (int number = 1; number <= SIGNALS; number++) {
    signals->actions[number] = cx_get_action(number);
    if (signals->actions[number].flags & SA_RESETHAND) signals->one_shot |= CX_SIGNAL_BIT(number);
  }
  if (hides_children(&signals->actions[SIGCHLD])) cx_set_action(SIGCHLD, &(struct cx_action){0});
  return CX_OK;
}

static void new_runner(void) {
  const struct cx_action *action = &cx_state()->signals->actions[SIGCHLD];
  if (hides_children(action)) cx_set_action(SIGCHLD, action);
}

static struct cx_verdict on_call(const struct cx_call *call) {
  int number = (int)call->arg[0];
  if (call->effects & CX_SETS_HANDLER && number >= 1 && number <= SIGNALS)
    cx_notes()->signals |= CX_SIGNAL_BIT(number);
  if (call->effects & CX_SETS_SIGNAL_STACK && call->caller == CX_MAIN_THREAD)
    cx_note(CX_NOTE_SIGNAL_STACK);
  if (call->effects & CX_SETS_SIGNAL_STACK && call->caller == CX_KEPT_THREAD)
    cx_retire(cx_must_replace(SYS_sigaltstack));
  if (call->effects & CX_SETS_TIMER) cx_note(CX_NOTE_TIMERS);
  return CX_PASSED;
}

void cx_drop_pending_signals(void) {
  while (cx_take_signal(~0UL, 0) > 0) continue;
}

/* The mask comes back with the frame. */
static struct cx_outcome restore(void) {
  const struct cx_signals *signals = cx_state()->signals;
  uint64_t reset = cx_state()->run.is_sealed ? 0 : signals->one_shot; /* no handler has run */
  if (cx_noted(CX_NOTE_TIMERS))
    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++)
      cx_sys(setitimer, which, &(struct itimerval){0});
  /* The frame sets the signal stack, but not while the program seems to be running on one. */
  if (cx_noted(CX_NOTE_SIGNAL_STACK)) cx_sys(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE});
  for (uint64_t left = cx_notes()->signals | reset; left; left &= left - 1) {
    int number = __builtin_ctzl(left) + 1;
    cx_set_action(number, &signals->actions[number]);
  }
  if (cx_state()->run.last_mask || cx_notes()->threads_started ||
      cx_noted(CX_NOTE_TIMERS | CX_NOTE_SIGNALS | CX_NOTE_CHILD | CX_NOTE_STOPPING))
    cx_drop_pending_signals();
  return CX_OK;
}

bool cx_timer_is_armed(void) {
  struct itimerval timer = {0};
  for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++)
    if (cx_sys(getitimer, which, &timer) == 0 && timer.it_value.tv_sec | timer.it_value.tv_usec)
      return true;
  return false;
}

static void check_self(void) {
  if (cx_timer_is_armed()) cx_differs("an interval timer");
  for (int number = 1; number <= SIGNALS; number++) {
    struct cx_action now = cx_get_action(number);
    if (cx_common(&now, &cx_state()->signals->actions[number], sizeof now) != sizeof now)
      cx_differs("the handler of signal %d", number);
  }
}

const struct cx_kind cx_signals_kind = {CX_SETS_HANDLER | CX_SETS_SIGNAL_STACK | CX_SETS_TIMER,
                                        .on_call = on_call,
                                        .save = save,
                                        .new_runner = new_runner,
                                        .restore = restore,
                                        .check_self = check_self};
