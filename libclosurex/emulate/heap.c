/* See heap.h. Every open page of the room is resident, so using it takes no fault. */
#include "libclosurex/emulate/heap.h"
#include "libclosurex/core/state.h"
#include "libclosurex/memory/blocks.h"
#include "libclosurex/memory/mappings.h"
#include "libclosurex/memory/pagemap.h"
#include "libclosurex/memory/regions.h"

/* All that was open gets cleared, so a larger heap is better served by counting its pages. */
#define ROOM (2 * CX_MIB)

enum { PAUSE = 256 };

void cx_heap_prepare(struct cx_heap *heap) {
  heap->current = cx_state()->mappings->old_break;
  heap->base = cx_page_up(heap->current);
  if (!cx_blocks_can_be_closed() || !cx_uses(CX_SEALED_HEAP)) return;
  heap->reach = (struct cx_range){heap->base, heap->base + ROOM};
  for (const struct cx_region *region = NULL;
       (region = cx_region_around((struct cx_range){heap->reach.start - 1, heap->reach.start})) &&
       region->heap && region->anonymous && region->rights == CX_READ_WRITE;)
    heap->reach.start = region->range.start;
}

void cx_heap_begin(struct cx_heap *heap) {
  heap->serving = heap->reach.end && !heap->pause;
  if (heap->pause) heap->pause--;
}

static bool decline(struct cx_heap *heap) {
  heap->pause = PAUSE;
  return false;
}

/* The kernel keeps a page free above the heap, and so does this. */
static bool map_room(struct cx_heap *heap) {
  if (cx_failed(cx_sys(mmap, heap->base, ROOM + CX_PAGE, PROT_NONE,
                       CX_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0)))
    return false;
  cx_sys(madvise, heap->base, ROOM + CX_PAGE, MADV_RANDOM); /* so that it never joins the heap */
  heap->filled = heap->base;
  return true;
}

static bool set_rights(uintptr_t start, uintptr_t end, int rights) {
  return start >= end || cx_sys(mprotect, start, end - start, rights) == 0;
}

static bool grow(struct cx_heap *heap, uintptr_t from, uintptr_t to) {
  if (!set_rights(from, to, CX_READ_WRITE)) return false;
  if (from < heap->base) cx_zero((void *)from, CX_MIN(to, heap->base) - from);
  if (to <= CX_MAX(heap->base, heap->filled)) return true;
  if (cx_populate((struct cx_range){heap->filled, to}, CX_POPULATE_WRITE) < 0) return false;
  heap->filled = to;
  return true;
}

static bool shrink(const struct cx_heap *heap, uintptr_t from, uintptr_t to) {
  for (uintptr_t page = CX_MAX(to, heap->base); page < from; page += CX_PAGE)
    cx_state()->run.pages_changed += cx_reset_page((void *)page, NULL, false);
  return set_rights(to, from, PROT_NONE);
}

bool cx_heap_move(struct cx_heap *heap, uintptr_t wanted, long *result) {
  uintptr_t from = cx_page_up(heap->current), to = cx_page_up(wanted);
  if (wanted) {
    if (wanted < heap->reach.start || wanted > heap->reach.end || to > from + ROOM ||
        (to > heap->base && !heap->filled && !map_room(heap)))
      return decline(heap);
    if (!(to > from ? grow(heap, from, to) : shrink(heap, from, to)))
      return cx_retire(cx_must_replace(SYS_brk));
    heap->current = wanted;
  }
  *result = (long)heap->current;
  return true;
}

bool cx_heap_is_exposed_by(struct cx_heap *heap, const struct cx_call *call) {
  if (!heap->serving || call->number == SYS_brk) return false;
  struct cx_range ours = {heap->reach.start, heap->reach.end + CX_PAGE};
  if (call->number == SYS_madvise) ours.start = CX_MIN(heap->base, cx_page_up(heap->current));
  struct cx_range range = {call->arg[0], call->arg[0] + call->arg[1]};
  return range.start && cx_overlap(range, ours) && !decline(heap);
}

bool cx_heap_end(struct cx_heap *heap) {
  uintptr_t end = cx_page_up(heap->current);
  heap->current = cx_state()->mappings->old_break;
  return end > heap->base ? shrink(heap, end, heap->base)
                          : set_rights(end, heap->base, CX_READ_WRITE);
}

bool cx_heap_make_real(struct cx_heap *heap) {
  struct cx_call move = {.number = SYS_brk, {heap->current}};
  uintptr_t end = cx_page_up(heap->current), aside = cx_state()->parking.end - ROOM;
  size_t size = end > heap->base ? end - heap->base : 0;
  if (!set_rights(end, heap->base, CX_READ_WRITE) ||
      (size &&
       cx_failed(cx_sys(mremap, heap->base, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, aside))))
    return false;
  if (heap->filled) cx_sys(munmap, heap->base, ROOM + CX_PAGE);
  heap->filled = 0;
  heap->current = cx_state()->mappings->old_break;
  if (move.arg[0] == heap->current) return true;
  if (cx_mappings_make_call(&move) != (long)move.arg[0]) return false;
  cx_copy((void *)heap->base, (const void *)aside, size);
  return !size || cx_sys(munmap, aside, size) == 0;
}
