/* Finds the old pages that a run has written for the first time. */
#ifndef LIBCLOSUREX_SCAN_H
#define LIBCLOSUREX_SCAN_H

#include "libclosurex/pagemap.h"
#include "libclosurex/regions.h"

#pragma GCC visibility push(hidden)

#define CX_UNCOUNTED INT64_MAX

bool cx_scan_prepare(struct cx_obstacle *obstacle);
/* Adds such pages to the hot set, and may stop once they account for `faults`. */
bool cx_scan(int64_t faults);
/* Whether walking the region is out of the question: it is huge, and the kernel cannot skip. */
bool cx_scan_is_too_wide(const struct cx_region *region);
/* Visits a region's pages in the quickest way. */
bool cx_scan_region(const struct cx_region *region, cx_page_visitor *visit, void *context);

#pragma GCC visibility pop
#endif
