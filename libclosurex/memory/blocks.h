/* The mappings that the current run has made through a hook, and a cache of their pages.
 *
 * A page fault costs as much as clearing forty pages. So when a run gives memory back, its pages
 * are cleared and parked out of the program's reach, and the next mapping like it gets them. The
 * kernel still chooses every address, and freed memory is really gone. */
#ifndef LIBCLOSUREX_MEMORY_BLOCKS_H
#define LIBCLOSUREX_MEMORY_BLOCKS_H

#include "libclosurex/snapshot.h"

enum cx_block_kind {
  CX_BLOCK_PLAIN,      /* any mapping; its pages are neither counted nor cached */
  CX_BLOCK_COUNTED,    /* private and anonymous, but in parts or with other rights; not cached */
  CX_BLOCK_MAPPED,     /* private, anonymous and writable */
  CX_BLOCK_NO_RESERVE, /* the same with MAP_NORESERVE, which moves with the pages */
  CX_BLOCK_HEAP,       /* one step of the break */
  CX_BLOCK_RESERVE,    /* an opened part of an old reserve; parked in place, by closing it */
};

struct cx_block {
  struct cx_range range;
  enum cx_block_kind kind;
  enum { CX_BLOCK_FREE, CX_BLOCK_LIVE, CX_BLOCK_PARKED } state;
  uint32_t resident;  /* bits set in its bitmap */
  uint32_t lean_uses; /* in a row, that left most resident pages unchanged */
  bool small_pages;   /* from now on the kernel gives it no huge page */
  bool must_close;    /* a reserve's, while it is being parked */
  uint64_t last_use;
};

struct cx_outcome cx_blocks_prepare(void);
bool cx_blocks_have_room(void);
long cx_blocks_cached_kb(void);
/* From now on the cache holds fewer pages than this. */
void cx_blocks_limit_cache(size_t pages);
/* The part of the parking area that blocks do not use. */
struct cx_range cx_blocks_spare_parking(void);

/* Records memory that the kernel has just mapped, and gives it cached pages if there are any. */
void cx_blocks_add(struct cx_range range, enum cx_block_kind kind);
/* Opens part of an old reserve for reading and writing. */
bool cx_blocks_open_reserve(struct cx_range range);
/* Forgets the pages cached for parts of a reserve in `range`, which is about to change. */
void cx_blocks_leave_reserve(struct cx_range range);
/* The first live block that overlaps `range`, or null. */
struct cx_block *cx_blocks_find(struct cx_range range);
/* Calls visit() on the range of each block that is live or has been. */
bool cx_blocks_each(bool (*visit)(struct cx_range, void *), void *context);

/* Credits the faults that its new pages took. Call this before any of them can vanish. */
void cx_block_count(struct cx_block *block);
void cx_block_make_plain(struct cx_block *block);
/* Before a call that leaves it anonymous and in its place, but unfit for the cache. */
void cx_block_stop_caching(struct cx_block *block);
void cx_block_resize(struct cx_block *block, struct cx_range range);
/* Unmaps a counted block. A heap block is left for brk() to unmap. */
void cx_block_release(struct cx_block *block);

/* After a run: releases every live block. `faults` is the run's total. */
void cx_blocks_release_all(int64_t faults);
/* After a scan that has left some of a run's faults unexplained. */
void cx_blocks_note_vain_scan(void);
/* After a run that went behind our back: the caller unmaps them wholesale. */
void cx_blocks_forget_live(void);

#endif
