/* CLOSUREX_CHECK, for memory. */
#ifndef LIBCLOSUREX_MEMORY_CHECK_H
#define LIBCLOSUREX_MEMORY_CHECK_H

#pragma GCC visibility push(hidden)

void cx_memory_compare(void);

#pragma GCC visibility pop
#endif
