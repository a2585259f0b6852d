/* Restores signal state. All signals are blocked whenever this code runs. */
#include <sys/time.h>

#include "libclosurex/signals.h"
#include "libclosurex/state.h"

enum { SIGNALS = 64 };

struct cx_signals {
  uint64_t one_shot; /* handlers that the kernel resets by itself */
  struct cx_action actions[SIGNALS + 1];
};

static void set_action(int number, const struct cx_action *action) {
  cx_sys(rt_sigaction, number, action, NULL, sizeof action->mask);
}

/* With such an action the kernel would reap runners before the keeper learns their status. */
static bool hides_children(const struct cx_action *action) {
  return action->handler == (uintptr_t)SIG_IGN || action->flags & (SA_NOCLDWAIT | SA_NOCLDSTOP);
}

bool cx_signals_prepare(struct cx_obstacle *obstacle) {
  struct cx_signals *signals = CX_CREATE(signals);
  if (!signals) return cx_out_of_memory(obstacle);
  for (int number = 1; number <= SIGNALS; number++) {
    cx_sys(rt_sigaction, number, NULL, &signals->actions[number], sizeof(uint64_t));
    if (signals->actions[number].flags & SA_RESETHAND) signals->one_shot |= CX_SIGNAL_BIT(number);
  }
  if (hides_children(&signals->actions[SIGCHLD])) set_action(SIGCHLD, &(struct cx_action){0});
  return true;
}

void cx_signals_forked(void) {
  const struct cx_action *action = &cx_state()->signals->actions[SIGCHLD];
  if (hides_children(action)) set_action(SIGCHLD, action);
}

bool cx_signals_has_handler(int number) {
  return cx_state()->signals->actions[number].handler > (uintptr_t)SIG_IGN;
}

bool cx_signals_note(const struct cx_call *call) {
  int number = (int)call->arg[0];
  switch (call->number) {
  case SYS_rt_sigaction:
    if (call->arg[1] && number >= 1 && number <= SIGNALS)
      cx_notes()->signals |= CX_SIGNAL_BIT(number);
    return true;
  case SYS_sigaltstack: cx_note(CX_NOTE_SIGNAL_STACK); return true;
  case SYS_alarm:
  case SYS_setitimer: cx_note(CX_NOTE_TIMERS); return true;
  default: return false;
  }
}

void cx_drop_pending_signals(void) {
  while (cx_take_signal(~0UL, 0) > 0) continue;
}

void cx_signals_restore(uint64_t last_mask) {
  const struct cx_signals *signals = cx_state()->signals;
  if (cx_noted(CX_NOTE_TIMERS))
    for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++)
      cx_sys(setitimer, which, &(struct itimerval){0});
  /* The frame sets the signal stack, but not while the program seems to be running on one. */
  if (cx_noted(CX_NOTE_SIGNAL_STACK)) cx_sys(sigaltstack, &(stack_t){.ss_flags = SS_DISABLE});
  for (uint64_t left = cx_notes()->signals | signals->one_shot; left; left &= left - 1) {
    int number = __builtin_ctzl(left) + 1;
    set_action(number, &signals->actions[number]);
  }
  if (last_mask || cx_noted(CX_NOTE_TIMERS | CX_NOTE_SIGNALS | CX_NOTE_CHILD | CX_NOTE_THREAD))
    cx_drop_pending_signals();
}

bool cx_signals_timer_is_armed(void) {
  struct itimerval timer = {0};
  for (int which = ITIMER_REAL; which <= ITIMER_PROF; which++)
    if (cx_sys(getitimer, which, &timer) == 0 && timer.it_value.tv_sec | timer.it_value.tv_usec)
      return true;
  return false;
}

bool cx_signals_are_restored(void) {
  for (int number = 1; number <= SIGNALS; number++) {
    struct cx_action now = {0};
    cx_sys(rt_sigaction, number, NULL, &now, sizeof now.mask);
    if (cx_common(&now, &cx_state()->signals->actions[number], sizeof now) != sizeof now)
      return false;
  }
  return true;
}
