/* Catches the program in a signal frame, from which every run then starts. */
#ifndef LIBCLOSUREX_FREEZE_H
#define LIBCLOSUREX_FREEZE_H

#include "libclosurex/snapshot.h"

#pragma GCC visibility push(hidden)

typedef void cx_signal_handler(int number, siginfo_t *info, void *frame);

/* Borrows SIGSYS and the signal stack. Returns 0 or -errno. */
long cx_freeze_arm(cx_signal_handler *handler, cx_frozen *frozen);
/* Meanwhile: the signal stack that the program will get back. */
stack_t *cx_freeze_program_stack(void);
/* Gives them back, with nothing frozen. */
void cx_freeze_disarm(void);
/* From the handler: gives them back, makes its frame the snapshot's, and calls `frozen`. */
_Noreturn void cx_freeze_at(ucontext_t *frame, const char *stop);

#pragma GCC visibility pop
#endif
