/* Keeps a traced start-up from storing the time, which every run would then share.
 *
 * Clocks are read with no system call, through the vDSO or from the CPU. Both are made to fault
 * meanwhile, so the snapshot lies just before the first reading. Only time() is answered: it says
 * the same for a second, and then the snapshot is taken again. */
#include <sys/prctl.h>

#include "libclosurex/base/libraries.h"
#include "libclosurex/emulate/seed/calls.h"
#include "libclosurex/memory/pagemap.h"
#include "libclosurex/memory/regions.h"
#include "libclosurex/policy/policy.h"

struct cx_clocks {
  struct cx_range vdso;
  uintptr_t time;        /* the vDSO's function, if it is to be answered */
  struct cx_range asker; /* libc's time(), where it asks the vDSO for the coarse clock */
  long second;           /* the last answer */
};

bool cx_startup_guard_clocks(bool with_seconds) {
  struct cx_library vdso = cx_vdso();
  struct cx_clocks *clocks = CX_CREATE(clocks);
  if (!clocks || cx_is_seeded()) return clocks;
  clocks->time = with_seconds ? cx_function_in(&vdso, CX_VDSO_NAME("time")) : 0;
  if (with_seconds && !clocks->time) {
    struct cx_library libc = cx_libc();
    clocks->asker = cx_function_around(&libc, cx_libc_symbol("time"));
    if (clocks->asker.end) clocks->time = cx_function_in(&vdso, CX_VDSO_NAME("clock_gettime"));
  }
  clocks->vdso = vdso.code.start ? cx_mapping_around(vdso.code.start) : vdso.code;
  if (cx_sys(mprotect, clocks->vdso.start, cx_size(clocks->vdso), PROT_READ) <
      0) { /* the kernel has sealed it */
    cx_sys(madvise, clocks->vdso.start, cx_size(clocks->vdso), MADV_DONTNEED);
    clocks->vdso.end = 0;
  }
  cx_sys(prctl, PR_SET_TSC, PR_TSC_SIGSEGV);
  return true;
}

static time_t tell_second(time_t *copy) {
  time_t now = cx_state()->clocks->second = cx_sys(time, NULL);
  if (copy) *copy = now;
  return now;
}

static int tell_coarse_clock(clockid_t clock, struct timespec *now) {
  (void)clock;
  *now = (struct timespec){.tv_sec = tell_second(NULL)};
  return 0;
}

/* Directly, or by way of clock_gettime(). The CPU may have signed that one's return address. */
static bool is_called_from(const ucontext_t *frame, struct cx_range function) {
  const uintptr_t *saved = CX_FRAME_RECORD(frame) + 1;
  return CX_FRAME_CALLER(frame) - function.start < cx_size(function) ||
         ((uintptr_t)saved % sizeof *saved == 0 && cx_is_readable((uintptr_t)saved) &&
          *saved % CX_USER_END - function.start < cx_size(function));
}

bool cx_startup_serve_fault(ucontext_t *frame) {
  const struct cx_clocks *clocks = cx_state()->clocks;
  struct cx_range asker = clocks->asker;
  if (!clocks->time || CX_FRAME_PC(frame) != clocks->time ||
      (asker.end && !is_called_from(frame, asker)))
    return false;
  CX_FRAME_PC(frame) = asker.end ? (uintptr_t)tell_coarse_clock : (uintptr_t)tell_second;
  return true;
}

bool cx_startup_free_clocks(const ucontext_t *frame) {
  struct cx_range vdso = cx_state()->clocks->vdso;
  cx_sys(prctl, PR_SET_TSC, PR_TSC_ENABLE);
  if (vdso.end) cx_sys(mprotect, vdso.start, cx_size(vdso), PROT_READ | PROT_EXEC);
  return CX_FRAME_PC(frame) >= vdso.start && CX_FRAME_PC(frame) < vdso.end;
}

bool cx_startup_knows_second(void) { return cx_state()->clocks && cx_state()->clocks->second; }

/* time() gives the coarse clock's seconds. */
bool cx_startup_is_on_time(void) {
  return !cx_startup_knows_second() ||
         cx_quick_clock(CLOCK_REALTIME_COARSE).tv_sec == cx_state()->clocks->second;
}

static bool is_absent(uintptr_t address, uint64_t bits, void *context) {
  (void)address;
  (void)bits;
  (void)context;
  return false;
}

/* Where the vDSO could not be closed, its pages were dropped: if one is there, it has been used. */
bool cx_startup_may_have_read_clock(void) {
  const struct cx_clocks *clocks = cx_state()->clocks;
  return clocks && clocks->vdso.start && !clocks->vdso.end &&
         !cx_pagemap_each(cx_mapping_around(clocks->vdso.start), is_absent, NULL);
}

static bool draws_nothing(uintptr_t address, uint64_t bits, void *context) {
  (void)bits;
  (void)context;
  return !cx_may_draw_random_bits((const uint8_t *)address, CX_PAGE);
}

/* No call tells of it, so any such instruction on a page in use counts. */
bool cx_startup_ages(void) {
  if (!cx_state()->startup || cx_is_seeded()) return false;
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    if (region->rights & PROT_EXEC && region->rights & PROT_READ && !region->kernel &&
        !cx_pagemap_each(region->range, draws_nothing, NULL))
      return true;
  return false;
}
