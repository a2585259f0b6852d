/* Changing the process's code in memory. The file on disk is never touched. */
#ifndef LIBCLOSUREX_BASE_PATCH_H
#define LIBCLOSUREX_BASE_PATCH_H

#include "libclosurex/base/os.h"

/* All of these return 0 or -errno. No other thread may be running the code. */
long cx_patch_write(uintptr_t address, const void *bytes, size_t size);
long cx_patch(const struct cx_code *code);
/* Sends a function's calls elsewhere. Patching `undo`, if that is given, takes it back. */
long cx_detour(uintptr_t function, uintptr_t replacement, struct cx_code *undo);
/* The same, and `original`, a function of CX_ROOM_FOR_CODE, then does what the function did. One
 * that begins in a way that cannot be moved is left as it is. */
long cx_detour_keeping(uintptr_t function, uintptr_t replacement, uintptr_t original);

#endif
