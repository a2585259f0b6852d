/* Looks into loaded ELF files, past any sanitizer or library that defines the same names. */
#ifndef LIBCLOSUREX_BASE_LIBRARIES_H
#define LIBCLOSUREX_BASE_LIBRARIES_H

#include <elf.h>

#include "libclosurex/base/os.h"

struct cx_library {
  uintptr_t bias; /* what loading has added to its addresses */
  struct cx_range code, image;
  const Elf64_Dyn *dynamic;
  const int32_t *unwind_index;
  bool is_executable;
};

struct cx_library cx_library_at(const void *header);
/* The shared libc or, in a static program, the executable. */
struct cx_library cx_libc(void);
struct cx_library cx_vdso(void);
/* 0 if there is none. For `time` and `gettimeofday` the address lies in the vDSO. */
uintptr_t cx_function_in(const struct cx_library *library, const char *name);
/* The start of the last function at or before `address`; 0 if unknown. */
uintptr_t cx_function_around(const struct cx_library *library, uintptr_t address);

#endif
