/* How the keeper and a runner reach one another. */
#ifndef LIBCLOSUREX_CORE_REMOTE_H
#define LIBCLOSUREX_CORE_REMOTE_H

#include "libclosurex/core/state.h"

enum cx_request {
  CX_ASK_CLEAN_PAGES,
  CX_ASK_USED_PAGES,
  CX_ASK_NO_ORPHANS,
  CX_ASK_CHECK,
  CX_ASK_NOTHING
};

/* In a runner. The details travel in the mailbox. */
static inline bool cx_ask_keeper(enum cx_request request) { return cx_knock(request) == 1; }

static inline pid_t cx_runner(void) { return cx_state()->shared->runner; }

/* The path that a call names. False if that is too long or starts at a descriptor. */
bool cx_peek_path(const struct cx_call *call, char *path, size_t size);

/* Read the memory of a call's caller, whichever process that is and wherever the call is seen.
 * They return what cx_peek() does, or -ENAMETOOLONG for a text that does not fit. */
long cx_call_read(const struct cx_call *call, void *to, uintptr_t address, size_t size);
long cx_call_read_text(const struct cx_call *call, char *text, uintptr_t address, size_t size);

/* The rest is for the keeper. */
extern const struct cx_kind cx_remote_kind;

/* These return 0, -EFAULT for a bad address, or another -errno if we are not allowed. */
long cx_peek(void *to, uintptr_t address, size_t size);
long cx_poke(uintptr_t address, const void *from, size_t size);

/* The path of the runner's file of this name in /proc. */
struct cx_proc_path {
  char text[64];
};
struct cx_proc_path cx_runner_file(const char *name);

#endif
