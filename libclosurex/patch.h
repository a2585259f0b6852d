/* Changing the process's code in memory. The file on disk is never touched. */
#ifndef LIBCLOSUREX_PATCH_H
#define LIBCLOSUREX_PATCH_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* A function whose calls go elsewhere, with what it takes to undo that. */
struct cx_detour {
  uintptr_t address;
  size_t size;
  uint8_t original[14];
};

/* All of these return 0 or -errno. No other thread may be running the code. */
long cx_patch_write(uintptr_t address, const void *bytes, size_t size);
long cx_detour(struct cx_detour *detour, uintptr_t function, uintptr_t replacement);
long cx_detour_undo(const struct cx_detour *detour);

/* Encodes `jmp target` for the address `at` in five bytes. False if the target is too far. */
bool cx_encode_jump(uint8_t *code, uintptr_t at, uintptr_t target);

#pragma GCC visibility pop
#endif
