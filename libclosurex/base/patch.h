/* Changing the process's code in memory. The file on disk is never touched. */
#ifndef LIBCLOSUREX_BASE_PATCH_H
#define LIBCLOSUREX_BASE_PATCH_H

#include "libclosurex/base/os.h"

/* All of these return 0 or -errno. No other thread may be running the code. */
long cx_patch_write(uintptr_t address, const void *bytes, size_t size);
long cx_patch(const struct cx_code *code);
/* The same for one of many, with /proc/self/mem open as `memory` unless that has failed. */
long cx_patch_through(long memory, const struct cx_code *code);
/* Sends a function's calls elsewhere. Patching `undo`, if that is given, takes it back. */
long cx_detour(uintptr_t function, uintptr_t replacement, struct cx_code *undo);
/* The same, and `original`, a function of CX_ROOM_FOR_CODE, then does what the function did. One
 * that begins in a way that cannot be moved is left as it is. */
long cx_detour_keeping(uintptr_t function, uintptr_t replacement, uintptr_t original);

/* These map room for code, and return 0 if they cannot. The second finds a place within a near
 * jump's reach of `code`, and away from where other mappings will go. */
uintptr_t cx_map_code(uintptr_t address, size_t size);
uintptr_t cx_map_code_near(uintptr_t code, size_t size);

#endif
