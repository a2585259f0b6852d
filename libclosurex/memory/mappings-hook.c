/* Serves the common memory calls inside the runner, keeping track so that undoing them is quick.
 * Whatever it declines goes to the kernel as it is, and mappings.c deals with that. */
#include "libclosurex/core/state.h"
#include "libclosurex/memory/blocks.h"
#include "libclosurex/memory/mappings.h"
#include "libclosurex/memory/pagemap.h"
#include "libclosurex/memory/regions.h"

#define SMALL_FILE (128 * CX_PAGE) /* enough for a UTF-8 locale's character classes */
#define MOST_WIPED (512 * CX_PAGE)
#define WIDEST_WIPE (64 * CX_MIB)
#define DENSE_WIPE (32 * CX_PAGE) /* above this, only pages that are there are touched */
#define WORTH_COPYING (8 * CX_MIB)

/* The old region that holds `range`, if the run has not changed that part of it. */
static const struct cx_region *intact_region(struct cx_range range) {
  const struct cx_mappings *mappings = cx_state()->mappings;
  for (size_t i = 0; i < mappings->displaced_count; i++)
    if (cx_overlap(range, mappings->displaced[i].range)) return NULL;
  const struct cx_region *region = cx_region_around(range);
  return region && !region->grows_down && !region->kernel && !cx_blocks_find(range) ? region : NULL;
}

/* The same, if it is anonymous and we can read and write all of it. */
static const struct cx_region *intact_memory(struct cx_range range) {
  const struct cx_region *region = intact_region(range);
  return region && region->anonymous && region->rights == CX_READ_WRITE && !region->guarded ? region
                                                                                            : NULL;
}

/* The new mapping that holds `range`, if calls on parts of it need no record. */
static struct cx_block *mapping_around(struct cx_range range) {
  struct cx_block *block = cx_blocks_find(range);
  bool free_standing = block && block->kind != CX_BLOCK_HEAP && block->kind != CX_BLOCK_RESERVE;
  return free_standing && cx_within(range, block->range) ? block : NULL;
}

static bool change_part_of_new_mapping(const struct cx_call *call, struct cx_range range,
                                       long *result) {
  struct cx_block *block = mapping_around(range);
  if (!block) return false;
  int advice = call->number == SYS_madvise ? (int)call->arg[2] : 0;
  bool drops_pages = advice == MADV_DONTNEED || advice == CX_INSTALL_GUARD;
  if (drops_pages) cx_block_count(block);
  if (drops_pages || call->number == SYS_mprotect)
    cx_block_stop_caching(block);
  else
    cx_block_make_plain(block);
  *result = cx_make_call(call);
  return true;
}

/* Moves old memory aside instead of unmapping it, so that it can come back with its pages. */
static bool displace(struct cx_range range, int flags) {
  struct cx_mappings *mappings = cx_state()->mappings;
  uintptr_t parking = mappings->next_parking;
  size_t size = cx_size(range);
  if (mappings->displaced_count == CX_MAX_DISPLACED || !intact_region(range) ||
      size > mappings->parking_end - parking)
    return false;
  cx_blocks_leave_reserve(range);
  if (cx_failed(
          cx_sys(mremap, range.start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | flags, parking)))
    return false;
  mappings->displaced[mappings->displaced_count++] = (struct cx_displaced){range, parking};
  mappings->next_parking += size;
  return true;
}

static bool clear_page(uintptr_t address, uint64_t bits, void *budget) {
  (void)bits;
  cx_reset_page((void *)address, NULL, false);
  return (*(size_t *)budget -= CX_PAGE) > 0;
}

/* If it gives up halfway, the call that it stands in for does the rest. It passes guards by. */
static bool clear_present_pages(struct cx_range range) {
  size_t budget = MOST_WIPED + CX_PAGE;
  if (cx_size(range) > WIDEST_WIPE) return false;
  return cx_size(range) > MOST_WIPED && cx_pagemap_can_skip()
             ? cx_pagemap_each_sparse(range, clear_page, &budget)
             : cx_pagemap_each(range, clear_page, &budget);
}

/* Stands in for dropping old anonymous pages, which sanitizers do to their shadow. */
static bool wipe(struct cx_range range) {
  if (!intact_memory(range)) return false;
  if (cx_size(range) > DENSE_WIPE) return clear_present_pages(range);
  cx_zero((void *)range.start, cx_size(range));
  return true;
}

/* glibc does so to a thread's stack, which begins with a guard: a mapping, or a marker. */
static bool discard(struct cx_range range) {
  const struct cx_region *first =
      intact_region((struct cx_range){range.start, range.start + CX_PAGE});
  if (first && cx_region_is_reserve(first) && first->range.end == range.start + CX_PAGE &&
      cx_size(range) > CX_PAGE)
    range.start += CX_PAGE;
  bool has_marker = first && first->guarded && first->anonymous && first->rights == CX_READ_WRITE;
  return has_marker ? intact_region(range) && clear_present_pages(range) : wipe(range);
}

static bool open_reserve(struct cx_range range) {
  const struct cx_region *region = intact_region(range);
  return region && cx_region_is_reserve(region) && cx_blocks_open_reserve(range);
}

static enum cx_block_kind kind_for(int flags) {
  return flags & MAP_NORESERVE ? CX_BLOCK_NO_RESERVE : CX_BLOCK_MAPPED;
}

static bool serve_mmap(const struct cx_call *call, struct cx_range range, long *result) {
  int rights = (int)call->arg[2], flags = (int)call->arg[3];
  bool ordinary = rights == CX_READ_WRITE && (flags & ~(MAP_FIXED | MAP_NORESERVE)) == CX_ANONYMOUS;
  if (flags & MAP_FIXED) {
    *result = (long)range.start;
    return change_part_of_new_mapping(call, range, result) ||
           (ordinary && (open_reserve(range) || wipe(range)));
  }
  if (range.start || flags & (MAP_GROWSDOWN | MAP_HUGETLB)) return false;
  *result = cx_make_call(call);
  if (cx_failed(*result)) return true;
  range = (struct cx_range){*result, *result + range.end};
  bool is_private = (flags & ~(MAP_NORESERVE | MAP_STACK)) == CX_ANONYMOUS;
  cx_blocks_add(range, ordinary ? kind_for(flags) : is_private ? CX_BLOCK_COUNTED : CX_BLOCK_PLAIN);
  /* One fault maps an unknown number of file or shared pages. */
  if (cx_uses(CX_PREFAULT) && (flags & (MAP_ANONYMOUS | MAP_TYPE)) != CX_ANONYMOUS &&
      rights & PROT_READ && cx_size(range) <= SMALL_FILE)
    cx_populate(range, CX_POPULATE_READ);
  return true;
}

static bool serve_munmap(const struct cx_call *call, struct cx_range range, long *result) {
  struct cx_block *block = mapping_around(range);
  if (!block) return displace(range, 0);
  bool from_start = range.start == block->range.start, to_end = range.end == block->range.end;
  if (from_start && to_end) {
    cx_block_count(block);
    cx_block_release(block);
    return true;
  }
  if (!from_start && !to_end) return false;
  /* malloc trims a new arena to its alignment. */
  cx_block_count(block);
  if (block->resident)
    cx_block_make_plain(block);
  else
    cx_block_stop_caching(block);
  *result = cx_make_call(call);
  if (*result == 0 && from_start) block->range.start = range.end;
  if (*result == 0 && to_end) block->range.end = range.start;
  return true;
}

/* realloc() of a large block from start-up: a copy, since the old pages must stay as they are. As
 * in the kernel, the block keeps its address if there is room above it. */
static bool grow_old_mapping(struct cx_range range, size_t size, long *result) {
  const struct cx_region *region = intact_memory(range);
  if (!region || size <= cx_size(range) || cx_size(range) > WORTH_COPYING) return false;
  size_t more = size - cx_size(range);
  uintptr_t parking = cx_state()->mappings->next_parking;
  long room = cx_sys(mmap, range.end, more, PROT_NONE, CX_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  if (cx_failed(room) && room != -EEXIST) return false;
  *result = cx_sys(mmap, NULL, size, CX_READ_WRITE, cx_region_flags(region), -1, 0);
  if (cx_failed(*result) || !displace(range, 0)) {
    if (!cx_failed(*result)) cx_sys(munmap, *result, size);
    if (!cx_failed(room)) cx_sys(munmap, room, more);
    return false;
  }
  if (!cx_failed(room) &&
      !cx_failed(cx_sys(mremap, *result, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, range.start)))
    *result = (long)range.start;
  else if (!cx_failed(room))
    cx_retire(cx_must_replace(SYS_mremap));
  cx_blocks_add((struct cx_range){*result, *result + size}, kind_for(cx_region_flags(region)));
  cx_copy((void *)*result, (const void *)parking, cx_size(range));
  return true;
}

static bool serve_mremap(const struct cx_call *call, struct cx_range range, long *result) {
  int flags = (int)call->arg[3];
  size_t size = cx_page_up(call->arg[2]);
  if (flags & ~MREMAP_MAYMOVE || call->arg[2] >= CX_VAST) return false;
  struct cx_block *block = mapping_around(range);
  if (!block) return flags && grow_old_mapping(range, size, result);
  if (cx_size(range) != cx_size(block->range)) return false;
  /* Once it has moved off its boundary, a huge page looks like hundreds of faults. */
  bool may_be_huge = cx_state()->regions->huge_pages && !block->small_pages;
  if (size < cx_size(range) || may_be_huge) cx_block_count(block);
  *result = cx_make_call(call);
  if (!cx_failed(*result)) cx_block_resize(block, (struct cx_range){*result, *result + size});
  return true;
}

/* A block in two pieces must not be cached: mremap() would refuse to grow its next user's mapping.
 */
static void note_split_at(uintptr_t address) {
  struct cx_block *block = mapping_around((struct cx_range){address - 1, address + 1});
  if (block) cx_block_make_plain(block);
}

static bool serve_harmless_advice(const struct cx_call *call, long *result) {
  struct cx_range range = {call->arg[0], cx_page_up(call->arg[0] + call->arg[1])};
  bool is_valid = range.start % CX_PAGE == 0 && range.start < range.end;
  *result = 0;
  /* Skipping it keeps the kernel from splitting an old mapping. */
  if (is_valid && intact_region(range)) return true;
  if (is_valid && (int)call->arg[2] != MADV_WILLNEED) {
    note_split_at(range.start);
    note_split_at(range.end);
  }
  *result = cx_make_call(call);
  return true;
}

static bool serve_madvise(const struct cx_call *call, struct cx_range range, long *result) {
  return change_part_of_new_mapping(call, range, result) ||
         ((int)call->arg[2] == MADV_DONTNEED && discard(range));
}

/* Takes out what lies between the wanted break and the current one. */
static bool shrink_heap(struct cx_range going) {
  struct cx_mappings *mappings = cx_state()->mappings;
  struct cx_range old = {going.start, CX_MIN(going.end, mappings->old_heap_end)};
  while (old.start < old.end) {
    const struct cx_region *region = cx_region_around((struct cx_range){old.start, old.start + 1});
    if (!region || !region->heap ||
        !displace(cx_intersect(old, region->range), CX_KEEP_OLD_MAPPING))
      return false;
    old.start = region->range.end;
  }
  mappings->old_heap_end = CX_MIN(mappings->old_heap_end, going.start);
  for (struct cx_block *block = NULL; (block = cx_blocks_find(going));) {
    cx_block_count(block);
    if (block->range.start < going.start)
      cx_block_resize(block, (struct cx_range){block->range.start, going.start});
    else
      cx_block_release(block);
  }
  return true;
}

static bool serve_brk(const struct cx_call *call, long *result) {
  struct cx_mappings *mappings = cx_state()->mappings;
  uintptr_t wanted = call->arg[0], end = cx_page_up(mappings->current_break);
  *result = (long)mappings->current_break;
  if (!wanted) return true;
  if (wanted >= CX_USER_END) return false;
  if (cx_page_up(wanted) < end && !shrink_heap((struct cx_range){cx_page_up(wanted), end}))
    return false;
  *result = cx_make_call(call);
  if (cx_page_up(wanted) < end && *result != (long)wanted) cx_retire(cx_must_replace(SYS_brk));
  mappings->current_break = *result;
  if (cx_page_up(*result) > end)
    cx_blocks_add((struct cx_range){end, cx_page_up(*result)}, CX_BLOCK_HEAP);
  return true;
}

bool cx_mappings_serve(const struct cx_call *call, long *result) {
  if (cx_notes()->limits & CX_MEMORY_LIMITS) cx_mappings_heed_limits();
  if (cx_noted(CX_NOTE_STRAY | CX_NOTE_RETIRED)) return false;
  if (call->number == SYS_brk) return serve_brk(call, result);
  if (call->number == SYS_madvise && cx_is_harmless_advice(call->arg[2]))
    return serve_harmless_advice(call, result);
  uintptr_t start = call->arg[0];
  size_t size = call->arg[1];
  if (start % CX_PAGE || start >= CX_USER_END || !size || size >= CX_VAST || !cx_blocks_have_room())
    return false;
  struct cx_range range = {start, start + cx_page_up(size)};
  *result = 0;
  switch (call->number) {
  case SYS_mmap: return serve_mmap(call, range, result);
  case SYS_munmap: return serve_munmap(call, range, result);
  case SYS_mremap: return serve_mremap(call, range, result);
  case SYS_madvise: return serve_madvise(call, range, result);
  case SYS_mprotect:
    return change_part_of_new_mapping(call, range, result) ||
           ((int)call->arg[2] == CX_READ_WRITE && open_reserve(range));
  default: return false;
  }
}

long cx_mappings_make_call(const struct cx_call *call) {
  long result = 0;
  if (cx_mappings_serve(call, &result)) return result;
  cx_mappings_note(call);
  return cx_make_call(call);
}
