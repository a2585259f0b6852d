/* The keeper's services to the rest of the library. */
#ifndef LIBCLOSUREX_KEEPER_H
#define LIBCLOSUREX_KEEPER_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

enum cx_request { CX_ASK_CLEAN_PAGES, CX_ASK_USED_PAGES, CX_ASK_NO_ORPHANS, CX_ASK_CHECK };

/* In a runner. The details travel in the mailbox. */
static inline bool cx_ask_keeper(enum cx_request request) { return cx_knock(request) == 1; }

/* In the keeper. */
pid_t cx_keeper_runner(void);
void cx_keeper_open_memory(void);
/* These return 0, -EFAULT for a bad address, or another -errno if we are not allowed. */
long cx_keeper_peek(void *to, uintptr_t address, size_t size);
long cx_keeper_poke(uintptr_t address, const void *from, size_t size);
/* Where libc keeps the main thread's id, or 0. */
uintptr_t cx_thread_id_address(void);

#pragma GCC visibility pop
#endif
