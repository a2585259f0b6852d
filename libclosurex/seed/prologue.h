/* Redirects a function whose own work is still needed. */
#ifndef LIBCLOSUREX_SEED_PROLOGUE_H
#define LIBCLOSUREX_SEED_PROLOGUE_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

#define CX_PROLOGUE_SIZE 96

/* Like cx_detour(), and a call of `original`, CX_PROLOGUE_SIZE bytes of code, then does what the
 * function did. A function that begins in a way that we cannot move is left as it is. */
long cx_detour_keeping(uintptr_t function, uintptr_t replacement, uintptr_t original);

#pragma GCC visibility pop
#endif
