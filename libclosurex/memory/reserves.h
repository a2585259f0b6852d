/* Parts of a reserve: address space that an allocator set aside before the snapshot, and opens
 * piece by piece. Such a part is parked where it is, by closing it. */
#ifndef LIBCLOSUREX_MEMORY_RESERVES_H
#define LIBCLOSUREX_MEMORY_RESERVES_H

#include "libclosurex/snapshot.h"

/* Whether closed pages are still writable without a fault once they are opened again. */
bool cx_reserves_keep_pages(volatile char *probe);
/* Opens a part afresh, and gives it back without its pages. */
bool cx_reserve_open(struct cx_range range);
void cx_reserve_give_back(struct cx_range range);
/* After a run: takes another part into `span`, if all that lies between may be closed with them. */
void cx_reserve_widen(struct cx_range *span, struct cx_range part);
/* Closes parts with their pages, and opens one again. */
bool cx_reserve_close(struct cx_range span);
bool cx_reserve_unpark(struct cx_range range);

#endif
