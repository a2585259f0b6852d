/* The program's signal state, while we have borrowed the real one.
 *
 * Every signal that the program could notice comes to a handler of ours, on a stack of ours. Its
 * own handlers, mask and signal stack exist only here, until they are given back. */
#ifndef LIBCLOSUREX_EMULATE_LOAN_H
#define LIBCLOSUREX_EMULATE_LOAN_H

#include "libclosurex/core/state.h"

/* Without this flag, a frame that lies on a signal stack could not set another one. */
#define CX_AUTO_DISARM ((int)(1U << 31))

typedef void cx_signal_handler(int number, siginfo_t *info, void *frame);

/* Notes which signals have handlers now. Returns false if there is no memory. */
bool cx_loan_prepare(void);
/* Borrows those and the ones that we need, unless they are ours still. Returns 0 or -errno. */
long cx_loan_borrow_handlers(cx_signal_handler *handler);
/* Borrows the mask and the stack too: of a frame that is about to be entered, or else at once. */
long cx_loan_begin(ucontext_t *frame);
/* What each thread has of its own, for a policy that lets several run in turn. */
struct cx_lent {
  uint64_t mask;
  stack_t stack;
};
struct cx_lent *cx_loan_lent(void);
/* Serves the calls with effects of CX_ON_SIGNALS. */
struct cx_verdict cx_loan_serve(const struct cx_call *call);
/* With all signals blocked: gives everything back, to the frame if there is one. */
void cx_loan_end(ucontext_t *frame);
/* Whether a run has had us borrow a signal that had no handler. */
bool cx_loan_has_grown(void);
/* After a run that has not ended the loan: forgets its handlers. Ours stay for the next run. */
void cx_loan_rewind(void);
void cx_loan_return_handlers(void);

#endif
