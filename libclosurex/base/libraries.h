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

/* pthread_atfork(), which older glibcs have only in another library. Null in any other libc. */
__attribute__((weak)) int __register_atfork(void (*before)(void), void (*parent)(void),
                                            void (*child)(void), void *library);

struct cx_library cx_library_at(const void *header);
/* The shared libc or, in a static program, the executable. */
struct cx_library cx_libc(void);
/* Before glibc 2.34 it has the threads, and its own copies of many wrappers. Otherwise empty. */
struct cx_library cx_libpthread(void);
/* Whether the glibc in use is 2.34 or later. A static one is taken for the one we were built with.
 */
bool cx_libc_has_threads(void);
/* Whether libc is glibc, and linked in a way that lets us look into it. */
bool cx_knows_libc(void);
/* The address of one of libc-names.h in libc or its loader; 0 if there is none. */
uintptr_t cx_libc_symbol(const char *name);
struct cx_library cx_vdso(void);
/* 0 if there is none. For `time` and `gettimeofday` the address lies in the vDSO. */
uintptr_t cx_function_in(const struct cx_library *library, const char *name);
/* The function that holds `address`; empty if unknown. */
struct cx_range cx_function_around(const struct cx_library *library, uintptr_t address);

#endif
