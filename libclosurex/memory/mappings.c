/* Restores the address space.
 *
 * What the hooks served is undone piece by piece. After any other change, everything between the
 * old mappings is unmapped, and old anonymous memory that was touched is made again and refilled.
 * Old mappings of other kinds cannot be made again, and cost the runner. */
#include "libclosurex/memory/mappings.h"
#include "libclosurex/memory/blocks.h"
#include "libclosurex/memory/hot.h"
#include "libclosurex/memory/regions.h"

#define WORTH_REFILLING (4 * CX_MIB)

bool cx_is_harmless_advice(unsigned long advice) {
  static const int harmless[] = {MADV_NORMAL,   MADV_RANDOM, MADV_SEQUENTIAL, MADV_WILLNEED,
                                 MADV_DONTDUMP, MADV_DODUMP, MADV_NOHUGEPAGE};
  for (size_t i = 0; i < CX_COUNT(harmless); i++)
    if ((int)advice == harmless[i]) return true;
  return false;
}

struct cx_outcome cx_mappings_prepare(void) {
  struct cx_mappings *mappings = CX_CREATE(mappings);
  if (!mappings) return cx_need_memory(false);
  mappings->old_break = mappings->current_break = cx_sys(brk, 0);
  mappings->old_heap_end = cx_page_up(mappings->old_break);
  mappings->next_parking = cx_blocks_spare_parking().start;
  mappings->parking_end = cx_blocks_spare_parking().end;
  cx_mappings_heed_limits();
  return CX_OK;
}

void cx_mappings_keep_at_most(size_t size) {
  struct cx_mappings *mappings = cx_state()->mappings;
  struct cx_range spare = cx_blocks_spare_parking();
  cx_blocks_limit_cache(size / CX_PAGE);
  mappings->parking_end = CX_MIN(mappings->parking_end, spare.start + size);
  if (mappings->next_parking <= mappings->parking_end) return;
  cx_sys(munmap, spare.start, cx_size(spare));
  cx_retire(cx_must_replace(SYS_setrlimit));
}

void cx_mappings_heed_limits(void) {
  struct cx_mappings *mappings = cx_state()->mappings;
  if (mappings->is_limited ||
      (cx_limit(RLIMIT_AS) == RLIM_INFINITY && cx_limit(RLIMIT_DATA) == RLIM_INFINITY))
    return;
  mappings->is_limited = true;
  cx_blocks_limit_cache(0); /* a block takes its whole size, however few pages it has */
  cx_mappings_keep_at_most(CX_KEPT_UNDER_LIMIT);
}

static bool can_remake(const struct cx_region *region, bool reshaped) {
  if (reshaped && (region->grows_down || region->guarded)) return false;
  return region->anonymous && !region->stack && !region->wipe_on_fork && !region->dont_fork &&
         !region->droppable && (cx_region_is_tracked(region) || !region->resident);
}

/* A part that is made again never merges with the rest, and then a later run could not mremap the
 * whole. That does not matter for the heap, a reserve or a sanitizer's shadow. */
static bool must_stay_whole(const struct cx_region *region) {
  return !cx_region_is_reserve(region) && cx_size(region->range) <= CX_GIB && !region->heap;
}

static bool add_damage(struct cx_damage damage, const struct cx_region *region) {
  struct cx_shared *shared = cx_state()->shared;
  if (damage.reshaped && must_stay_whole(region) && !cx_within(region->range, damage.range)) {
    if (region->resident > WORTH_REFILLING) return false;
    damage.range = region->range;
  }
  for (struct cx_damage *known = shared->damage; known < shared->damage + shared->notes.damages;
       known++) {
    bool touches = damage.range.start <= known->range.end && known->range.start <= damage.range.end;
    if (cx_within(known->range, region->range) && (touches || cx_region_is_reserve(region))) {
      cx_extend(&known->range, damage.range);
      known->reshaped |= damage.reshaped;
      return true;
    }
  }
  if (shared->notes.damages == CX_MAX_DAMAGE) return false;
  shared->damage[shared->notes.damages++] = damage;
  return true;
}

static bool note_change(uintptr_t start, size_t size, bool reshaped) {
  start = CX_UNTAGGED(start);
  if (start >= CX_USER_END || size >= CX_USER_END) return true; /* the kernel refuses it */
  struct cx_range range = {cx_page_down(start), cx_page_up(start + CX_MAX(size, 1UL))};
  if (cx_overlap(range, cx_own_addresses())) return false;
  for (const struct cx_region *region = cx_region_from(range.start);
       region < cx_regions_end() && region->range.start < range.end; region++)
    if (!can_remake(region, reshaped) ||
        !add_damage((struct cx_damage){cx_intersect(range, region->range), reshaped}, region))
      return false;
  return true;
}

static bool note_damage(uintptr_t start, size_t size) { return note_change(start, size, true); }

static bool note_break(uintptr_t wanted) {
  uintptr_t end = cx_page_up(cx_state()->mappings->old_break);
  /* The heap may be many mappings, and the kernel unmaps all that are in the way. */
  return !wanted || wanted >= end || cx_page_up(wanted) == end ||
         note_damage(cx_page_up(wanted), end - cx_page_up(wanted));
}

static bool can_undo(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_brk: return note_break(arg[0]);
  case SYS_madvise:
    return cx_is_harmless_advice(arg[2]) ||
           note_change(arg[0], arg[1], (int)arg[2] != MADV_DONTNEED && (int)arg[2] != MADV_FREE);
  case SYS_mmap:
    if (arg[3] & MAP_FIXED) return note_damage(arg[0], arg[1]);
    return arg[1] < CX_VAST &&
           !cx_overlap((struct cx_range){arg[0], arg[0] + arg[1]}, cx_own_addresses());
  case SYS_mremap:
    return arg[2] < CX_VAST && note_damage(arg[0], arg[1]) &&
           (!(arg[3] & MREMAP_FIXED) || note_damage(arg[4], arg[2]));
  default: return note_damage(arg[0], arg[1]);
  }
}

void cx_mappings_note(const struct cx_call *call) {
  cx_note(CX_NOTE_STRAY);
  /* The keeper and a hook may get here at once, for two threads. The keeper must not hang. */
  atomic_bool *is_busy = &cx_notes()->is_adding_damage;
  int patience = 1000;
  while (atomic_exchange(is_busy, true) && --patience) cx_sys(sched_yield);
  if (!patience || !can_undo(call)) cx_retire(cx_must_replace((int)call->number));
  if (patience) *is_busy = false;
}

static void unmap(uintptr_t start, uintptr_t end) {
  if (start < end) cx_sys(munmap, start, end - start);
}

static void unmap_between_regions(void) {
  struct cx_range spared = cx_own_addresses();
  uintptr_t start = 0;
  for (const struct cx_region *region = cx_region_from(0); region <= cx_regions_end(); region++) {
    uintptr_t end = region < cx_regions_end() ? region->range.start : CX_USER_END;
    unmap(start, CX_MIN(end, spared.start));
    unmap(CX_MAX(start, spared.end), end);
    if (region < cx_regions_end()) start = region->range.end;
  }
}

static struct cx_outcome bring_back_displaced(struct cx_mappings *mappings) {
  while (mappings->displaced_count) {
    struct cx_displaced *old = &mappings->displaced[--mappings->displaced_count];
    size_t size = cx_size(old->range);
    if (cx_failed(cx_sys(mremap, old->parking, size, size, MREMAP_MAYMOVE | MREMAP_FIXED,
                         old->range.start)))
      return cx_must_replace(SYS_munmap);
    mappings->next_parking = old->parking;
  }
  return CX_OK;
}

static struct cx_outcome remake(struct cx_damage damage) {
  struct cx_range range = damage.range;
  const struct cx_region *region = cx_region_around(range);
  if (cx_failed(damage.reshaped ? cx_sys(mmap, range.start, cx_size(range), region->rights,
                                         cx_region_flags(region) | MAP_FIXED, -1, 0)
                                : cx_sys(madvise, range.start, cx_size(range), MADV_DONTNEED)))
    return cx_must_replace(damage.reshaped ? SYS_mmap : SYS_madvise);
  if (cx_state()->regions->huge_pages)
    cx_sys(madvise, range.start, cx_size(range), MADV_NOHUGEPAGE);
  return !region->resident || cx_hot_add_used(range) ? CX_OK : cx_runner_outcome();
}

static bool reset_break(struct cx_mappings *mappings) {
  mappings->current_break = cx_sys(brk, mappings->old_break);
  return mappings->current_break == mappings->old_break;
}

struct cx_outcome cx_mappings_restore(int64_t faults) {
  struct cx_mappings *mappings = cx_state()->mappings;
  const struct cx_shared *shared = cx_state()->shared;
  if (!cx_noted(CX_NOTE_STRAY)) cx_blocks_release_all(faults);
  bool stray = cx_noted(CX_NOTE_STRAY);
  if (stray) {
    cx_blocks_forget_live();
    reset_break(mappings); /* to shrink it needs its mappings; to grow it needs room */
    unmap_between_regions();
  }
  if (mappings->current_break != mappings->old_break && !reset_break(mappings))
    return cx_must_replace(SYS_brk);
  mappings->old_heap_end = cx_page_up(mappings->old_break);
  CX_TRY(bring_back_displaced(mappings));
  for (size_t i = 0; i < shared->notes.damages; i++) CX_TRY(remake(shared->damage[i]));
  return CX_OK;
}
