/* The address space: mmap, munmap, mremap, mprotect, madvise and the break. */
#ifndef LIBCLOSUREX_MEMORY_MAPPINGS_H
#define LIBCLOSUREX_MEMORY_MAPPINGS_H

#include "libclosurex/snapshot.h"

enum { CX_MAX_DISPLACED = 64 };

struct cx_mappings {
  uintptr_t old_break, current_break;
  uintptr_t old_heap_end; /* lower than the old break once the run has given some of it back */
  uintptr_t next_parking, parking_end;
  bool is_limited; /* RLIMIT_AS or RLIMIT_DATA is set, or has been by a run */
  /* Old memory that the run believes unmapped, and that waits in the parking area. */
  size_t displaced_count;
  struct cx_displaced {
    struct cx_range range;
    uintptr_t parking;
  } displaced[CX_MAX_DISPLACED];
};

struct cx_outcome cx_mappings_prepare(void);
/* Bounds what we keep by the process's limits on its address space, if it has any. */
void cx_mappings_heed_limits(void);
/* mappings-hook.c: serves a call in a way that is quick to undo, or declines. */
bool cx_mappings_serve(const struct cx_call *call, long *result);
/* Serves it so, or else notes it and makes it. */
long cx_mappings_make_call(const struct cx_call *call);
/* Notes a call that goes to the kernel as it is. */
void cx_mappings_note(const struct cx_call *call);
/* Makes the address space the snapshot's again, but for the contents of written pages. */
struct cx_outcome cx_mappings_restore(int64_t faults);
/* Whether the advice needs no undoing, though it may split a mapping. */
bool cx_is_harmless_advice(unsigned long advice);

#define CX_MEMORY_LIMITS (1U << RLIMIT_AS | 1U << RLIMIT_DATA)
#define CX_KEPT_UNDER_LIMIT CX_MIB
/* A mapping this large could reach from the usual area down to our arena. */
#define CX_VAST (64 * CX_GIB)

#endif
