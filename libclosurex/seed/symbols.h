/* Finds libc's own functions, past any sanitizer or library that defines the same names. */
#ifndef LIBCLOSUREX_SEED_SYMBOLS_H
#define LIBCLOSUREX_SEED_SYMBOLS_H

#include <link.h>

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* Null in a static executable. */
const struct link_map *cx_shared_libc(void);
/* 0 if there is none. For `time` and `gettimeofday` the address lies in the vDSO. */
uintptr_t cx_function_in(const struct link_map *library, const char *name);

#pragma GCC visibility pop
#endif
