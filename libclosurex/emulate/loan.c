/* See loan.h. */
#include "libclosurex/emulate/loan.h"
#include "libclosurex/core/threads.h"

/* These must get through: the first brings us calls, and the others a bad pointer in one. */
#define NEEDED (CX_SIGNAL_BIT(SIGSYS) | CX_SIGNAL_BIT(SIGSEGV) | CX_SIGNAL_BIT(SIGBUS))
#define UNBLOCKABLE (CX_SIGNAL_BIT(SIGKILL) | CX_SIGNAL_BIT(SIGSTOP))
#define KNOWN_FLAGS 0xdc000807 /* the kernel drops the rest */
#define EACH_SIGNAL(number, set)                                                                   \
  for (uint64_t left_ = (set), (number) = 0; left_ && ((number) = __builtin_ctzl(left_) + 1);      \
       left_ &= left_ - 1)

enum { SIGNALS = 64, AMPLE_SIGNAL_STACK = 16384 };

struct cx_loan {
  uint64_t wanted, borrowed, changed;
  uint64_t blocked; /* by the kernel, in a sealed run */
  struct cx_action ours;
  /* The program's: */
  struct cx_lent lent;
  struct {
    struct cx_action at_first, now;
  } actions[SIGNALS + 1];
};

bool cx_loan_prepare(void) {
  struct cx_loan *loan = cx_state()->loan ? cx_state()->loan : CX_CREATE(loan);
  if (!loan) return false;
  loan->wanted = NEEDED | (cx_kept_threads() ? CX_SIGNAL_BIT(CX_STOP_SIGNAL) : 0);
  EACH_SIGNAL(number, ~UNBLOCKABLE) {
    if (cx_get_action((int)number).handler > (uintptr_t)SIG_IGN)
      loan->wanted |= CX_SIGNAL_BIT(number);
  }
  return true;
}

static long borrow(struct cx_loan *loan, uint64_t signals) {
  EACH_SIGNAL(number, signals & ~loan->borrowed) {
    struct cx_action *old = &loan->actions[number].at_first;
    long result = cx_sys(rt_sigaction, number, &loan->ours, old, sizeof old->mask);
    if (result < 0) return result;
    loan->actions[number].now = *old;
    loan->borrowed |= CX_SIGNAL_BIT(number);
  }
  return 0;
}

long cx_loan_borrow_handlers(cx_signal_handler *handler) {
  struct cx_loan *loan = cx_state()->loan;
  loan->ours = (struct cx_action){(uintptr_t)handler, SA_SIGINFO | SA_ONSTACK | CX_HAS_RESTORER,
                                  cx_signal_return, ~0UL};
  return borrow(loan, loan->wanted);
}

long cx_loan_begin(ucontext_t *frame) {
  struct cx_loan *loan = cx_state()->loan;
  struct cx_range room = cx_state()->signal_stack;
  /* The snapshot's own frame lies in the upper half. */
  stack_t ours = {.ss_sp = (void *)room.start,
                  .ss_flags = CX_AUTO_DISARM,
                  .ss_size = cx_size(room) / (frame ? 2 : 1)};
  if (frame) {
    loan->lent.stack = frame->uc_stack;
    loan->lent.mask = *cx_frame_mask(frame);
    frame->uc_stack = ours;
    loan->blocked = *cx_frame_mask(frame) &= ~(NEEDED | loan->borrowed);
    return 0;
  }
  long result = cx_sys(sigaltstack, &ours, &loan->lent.stack);
  if (result == 0) cx_sys(rt_sigprocmask, SIG_UNBLOCK, &(uint64_t){NEEDED}, &loan->lent.mask, 8);
  return result;
}

/* In each of these the program's memory is read and written first, since that may fault. */
static bool change_action(struct cx_loan *loan, const unsigned long *arg) {
  unsigned number = arg[0];
  if (number - 1 >= SIGNALS || CX_SIGNAL_BIT(number) & UNBLOCKABLE ||
      arg[3] != sizeof loan->lent.mask || borrow(loan, CX_SIGNAL_BIT(number)) < 0)
    return false;
  struct cx_action *now = &loan->actions[number].now;
  struct cx_action wanted = arg[1] ? *(const struct cx_action *)arg[1] : *now;
  /* Ignoring a signal drops it if it is pending. */
  if (arg[1] && loan->lent.mask & CX_SIGNAL_BIT(number) && cx_noted(CX_NOTE_TIMERS)) return false;
  if (arg[2]) *(struct cx_action *)arg[2] = *now;
  *now = (struct cx_action){wanted.handler, wanted.flags & KNOWN_FLAGS, wanted.restorer,
                            wanted.mask & ~UNBLOCKABLE};
  loan->changed |= CX_SIGNAL_BIT(number);
  return true;
}

static bool change_mask(struct cx_loan *loan, const unsigned long *arg) {
  uint64_t old = loan->lent.mask, set = arg[1] ? *(const uint64_t *)arg[1] : 0;
  unsigned how = arg[1] ? (unsigned)arg[0] : SIG_BLOCK;
  if (arg[3] != sizeof old || how > SIG_SETMASK) return false;
  if (arg[2]) *(uint64_t *)arg[2] = old;
  loan->lent.mask = (how == SIG_BLOCK     ? old | set
                     : how == SIG_UNBLOCK ? old & ~set
                                          : set) &
                    ~UNBLOCKABLE;
  /* A signal that we have borrowed ends a sealed run's loan, and only then needs blocking. */
  uint64_t wanted = loan->lent.mask & ~NEEDED;
  if (!cx_state()->run.is_sealed && (loan->lent.mask ^ old) & ~NEEDED)
    cx_set_mask(wanted);
  else if (cx_state()->run.is_sealed && (wanted &= ~loan->borrowed) != loan->blocked)
    cx_set_mask(loan->blocked = wanted);
  return true;
}

/* Sanitizers ask before every call that does not return. */
static bool change_stack(struct cx_loan *loan, const unsigned long *arg) {
  stack_t old = loan->lent.stack, wanted = arg[0] ? *(const stack_t *)arg[0] : old;
  if (cx_program_is_on(old) || (arg[0] && wanted.ss_flags != SS_DISABLE &&
                                (wanted.ss_flags || wanted.ss_size < AMPLE_SIGNAL_STACK)))
    return false;
  if (arg[1]) *(stack_t *)arg[1] = old;
  if (arg[0]) cx_note(CX_NOTE_SIGNAL_STACK);
  loan->lent.stack = wanted.ss_flags == SS_DISABLE ? (stack_t){.ss_flags = SS_DISABLE} : wanted;
  return true;
}

struct cx_verdict cx_loan_serve(const struct cx_call *call) {
  struct cx_loan *loan = cx_state()->loan;
  bool served = call->number == SYS_rt_sigaction  ? change_action(loan, call->arg)
                : call->number == SYS_sigaltstack ? change_stack(loan, call->arg)
                                                  : change_mask(loan, call->arg);
  return served ? cx_answer(0) : CX_REFUSED;
}

bool cx_loan_has_grown(void) { return cx_state()->loan->borrowed & ~cx_state()->loan->wanted; }

void cx_loan_rewind(void) {
  struct cx_loan *loan = cx_state()->loan;
  EACH_SIGNAL(number, loan->changed) loan->actions[number].now = loan->actions[number].at_first;
  loan->changed = 0;
}

void cx_loan_return_handlers(void) {
  struct cx_loan *loan = cx_state()->loan;
  EACH_SIGNAL(number, loan->borrowed) cx_set_action((int)number, &loan->actions[number].now);
  cx_notes()->signals |= loan->changed;
  loan->borrowed = loan->changed = 0;
}

void cx_loan_end(ucontext_t *frame) {
  const struct cx_loan *loan = cx_state()->loan;
  cx_loan_return_handlers();
  if (frame) {
    frame->uc_stack = loan->lent.stack;
    *cx_frame_mask(frame) = loan->lent.mask;
  } else {
    cx_sys(sigaltstack, &loan->lent.stack);
    cx_set_mask(loan->lent.mask);
  }
}

struct cx_lent *cx_loan_lent(void) {
  return &cx_state()->loan->lent;
}
