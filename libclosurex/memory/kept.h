/* The bytes that no restore touches: the thread's id, rseq areas and CLOSUREX_KEEP variables. */
#ifndef LIBCLOSUREX_MEMORY_KEPT_H
#define LIBCLOSUREX_MEMORY_KEPT_H

#include "libclosurex/core/state.h"

bool cx_is_kept(struct cx_range range);
/* Like cx_reset_page(), for a page that holds some. */
bool cx_reset_around_kept(uintptr_t page, const char *clean);
/* What is kept of libc's thread block is within reach of a run's overflows. */
void cx_kept_mend(void);

#endif
