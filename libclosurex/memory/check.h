/* CLOSUREX_CHECK, for memory. */
#ifndef LIBCLOSUREX_MEMORY_CHECK_H
#define LIBCLOSUREX_MEMORY_CHECK_H

void cx_memory_compare(void);

#endif
