/* The keeper's clean copies of pages, in memory that it shares with its runners. */
#ifndef LIBCLOSUREX_MEMORY_STORE_H
#define LIBCLOSUREX_MEMORY_STORE_H

#include "libclosurex/core/state.h"

struct cx_outcome cx_store_prepare(void);
/* In pages. */
size_t cx_store_capacity(void);
/* Makes a copy readable in this process. */
bool cx_store_reach(const char *clean);
/* Between runners: starts afresh if it has filled up. */
void cx_store_tidy(void);
/* Fills in the pages in the mailbox. */
bool cx_store_answer(void);
/* Lists used pages from the start of the mailbox's range, and moves that start on. */
bool cx_store_list_used(void);

#endif
