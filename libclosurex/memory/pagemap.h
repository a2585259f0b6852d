/* Asks the kernel about the calling process's pages. */
#ifndef LIBCLOSUREX_MEMORY_PAGEMAP_H
#define LIBCLOSUREX_MEMORY_PAGEMAP_H

#include "libclosurex/snapshot.h"

#define CX_PAGE_PRESENT (1UL << 63)
#define CX_PAGE_SWAPPED (1UL << 62)
#define CX_PAGE_FILE (1UL << 61)
#define CX_PAGE_GUARD (1UL << 58) /* shows as swapped too, but has no contents */
#define CX_PAGE_EXCLUSIVE (1UL << 56)

enum { CX_PAGEMAP_BATCH = 2048 };

/* Gets a page that is present or swapped, and its bits. Returns false to stop. */
typedef bool cx_page_visitor(uintptr_t address, uint64_t bits, void *context);

/* Opens the pagemap, once, and makes sure that it and the fault counts mean what we expect. */
struct cx_outcome cx_pagemap_prepare(void);
/* Makes the functions below use another process's pagemap. Returns the descriptor in use. */
int cx_pagemap_swap(int fd);
/* The bits of up to CX_PAGEMAP_BATCH pages, valid until the next call; or null. */
const uint64_t *cx_pagemap_read(uintptr_t start, size_t pages);
/* These return false if the visitor stopped or the kernel refused. */
bool cx_pagemap_each(struct cx_range range, cx_page_visitor *visit, void *context);
/* Skips what has no page tables, and may skip file pages. Needs cx_pagemap_can_skip(). */
bool cx_pagemap_each_sparse(struct cx_range range, cx_page_visitor *visit, void *context);
/* The same by ranges, which may hold absent pages too. */
bool cx_pagemap_each_part(struct cx_range range, bool (*visit)(struct cx_range, void *),
                          void *context);
bool cx_pagemap_can_skip(void);

/* Takes a range's faults now, and counts them as explained. Returns 0 or -errno. */
long cx_populate(struct cx_range range, int advice);

/* A page that this process has written is no longer shared with its parent. For a swapped page
 * the kernel does not say, so it counts as written. */
static inline bool cx_page_is_written(uint64_t bits) {
  return !(bits & CX_PAGE_FILE) && bits & (CX_PAGE_EXCLUSIVE | CX_PAGE_SWAPPED);
}

#endif
