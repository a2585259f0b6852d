/* See reserves.h. */
#include "libclosurex/memory/reserves.h"
#include "libclosurex/core/state.h"
#include "libclosurex/memory/keys.h"
#include "libclosurex/memory/regions.h"

/* Before Linux 5.19, pages fault again after mprotect, and then keeping them gains little. */
bool cx_reserves_keep_pages(volatile char *probe) {
  *probe = 1;
  cx_sys(mprotect, probe, CX_PAGE, PROT_NONE);
  cx_sys(mprotect, probe, CX_PAGE, CX_READ_WRITE);
  int64_t faults = cx_faults();
  *probe = 2;
  return cx_faults() == faults;
}

bool cx_reserve_open(struct cx_range range) {
  if (cx_failed(cx_sys(mmap, range.start, cx_size(range), CX_READ_WRITE, CX_ANONYMOUS | MAP_FIXED,
                       -1, 0)))
    return false;
  /* This flag keeps the kernel from merging it with the reserve, and splitting it again, each run.
   */
  cx_sys(madvise, range.start, cx_size(range), MADV_RANDOM);
  if (cx_state()->regions->huge_pages)
    cx_sys(madvise, range.start, cx_size(range), MADV_NOHUGEPAGE);
  return true;
}

void cx_reserve_give_back(struct cx_range range) {
  cx_keys_forget(range);
  cx_sys(mmap, range.start, cx_size(range), PROT_NONE,
         cx_region_flags(cx_region_around(range)) | MAP_FIXED, -1, 0);
}

void cx_reserve_widen(struct cx_range *span, struct cx_range part) {
  cx_extend(&part, *span);
  if (cx_region_around(part) && !cx_keys_hold_any_of(part)) *span = part;
}

bool cx_reserve_close(struct cx_range span) {
  return cx_sys(mprotect, span.start, cx_size(span), PROT_NONE) == 0;
}

bool cx_reserve_unpark(struct cx_range range) {
  return cx_keys_open(range) || cx_sys(mprotect, range.start, cx_size(range), CX_READ_WRITE) == 0;
}
