/* The program's mappings at the snapshot, which the other files call "old". */
#ifndef LIBCLOSUREX_MEMORY_REGIONS_H
#define LIBCLOSUREX_MEMORY_REGIONS_H

#include "libclosurex/snapshot.h"

struct cx_region {
  struct cx_range range;
  int rights;
  size_t resident; /* bytes, swapped ones included */
  size_t unshared; /* of those, the ones that no other process maps */
  bool shared, anonymous, heap, stack, kernel, huge, hugetlb, mergeable;
  bool wipe_on_fork, dont_fork, droppable, no_reserve;
  bool grows_down, guarded; /* MAP_GROWSDOWN; may hold pages from MADV_GUARD_INSTALL */
};

enum { CX_MAX_REGIONS = 4096 };

/* In address order, without our own arena. The stack's range includes its room to grow. */
struct cx_regions {
  size_t count;
  size_t huge_pages;     /* the fewest pages that a fault in a new mapping may fill at once, or 0 */
  uintptr_t stack_start; /* without that room */
  bool has_fork_advice;
  struct cx_region all[CX_MAX_REGIONS];
};

/* Calls visit() on each mapping in a /proc/PID/smaps or maps file. Returns 0 or -errno. */
long cx_each_mapping(const char *path, void (*visit)(const struct cx_region *, void *),
                     void *context);

/* Reads the regions, once. */
struct cx_outcome cx_regions_read(void);
/* Makes the keeper's regions fit to be forked and tracked, and a new runner's as they were. */
void cx_regions_freeze(void);
void cx_regions_thaw(void);
/* The first region that ends after `address`, or cx_regions_end(). */
const struct cx_region *cx_region_from(uintptr_t address);
const struct cx_region *cx_regions_end(void);
/* The region that holds all of `range`, or null. */
const struct cx_region *cx_region_around(struct cx_range range);

/* Whether it is writable, shared with other processes, and is not the caller's own. */
bool cx_region_is_foreign_shared(const struct cx_region *region);

/* Whether runs can change it without a system call. */
static inline bool cx_region_is_tracked(const struct cx_region *region) {
  return region->rights & PROT_WRITE && !region->shared && !region->kernel;
}

/* The flags that make more of an anonymous region. MAP_NORESERVE decides whether it can later grow,
 * or be opened, beyond the machine's memory. */
static inline int cx_region_flags(const struct cx_region *region) {
  return CX_ANONYMOUS | (region->no_reserve ? MAP_NORESERVE : 0);
}

/* Address space that an allocator has set aside, to open piece by piece. */
static inline bool cx_region_is_reserve(const struct cx_region *region) {
  return region->rights == PROT_NONE && region->anonymous && !region->resident && !region->guarded;
}

#endif
