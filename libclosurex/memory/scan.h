/* Finds the old pages that a run has written for the first time. */
#ifndef LIBCLOSUREX_MEMORY_SCAN_H
#define LIBCLOSUREX_MEMORY_SCAN_H

#include "libclosurex/memory/pagemap.h"
#include "libclosurex/memory/regions.h"

#define CX_UNCOUNTED INT64_MAX

struct cx_outcome cx_scan_prepare(void);
/* Adds such pages to the hot set, and may stop once they account for `faults`. */
struct cx_outcome cx_scan(int64_t faults);
/* In the keeper, before it forks a runner. */
void cx_scan_share_swapped(void);
/* Whether walking the region is out of the question: it is huge, and the kernel cannot skip. */
bool cx_scan_is_too_wide(const struct cx_region *region);
/* Visits a region's pages in the quickest way. */
bool cx_scan_region(const struct cx_region *region, cx_page_visitor *visit, void *context);

#endif
