/* See libc-names.h. closurex-cc adds this object to static executables only. */
#include "libclosurex/base/libc-names.h"

#define DECLARE(name)                                                                              \
  __attribute__((weak)) void linked_##name(void) __asm__(#name);                                   \
  __attribute__((weak)) void wrapped_##name(void) __asm__("__real_" #name);
#define DECLARE_TIMED(name, ...) DECLARE(name)
CX_SEEDED_FUNCTIONS(DECLARE)
CX_TIMED_FUNCTIONS(DECLARE_TIMED)
CX_LIBC_VARIABLES(DECLARE)

#define ROW(name) {#name, linked_##name, wrapped_##name},
#define TIMED_ROW(name, ...) ROW(name)
const struct cx_linked_name __closurex_static_libc[] = {
    CX_SEEDED_FUNCTIONS(ROW) CX_TIMED_FUNCTIONS(TIMED_ROW) CX_LIBC_VARIABLES(ROW){0}};
