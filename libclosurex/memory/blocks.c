/* The block cache. See blocks.h. */
#include "libclosurex/memory/blocks.h"
#include "libclosurex/core/state.h"
#include "libclosurex/memory/keys.h"
#include "libclosurex/memory/pagemap.h"
#include "libclosurex/memory/regions.h"
#include "libclosurex/memory/reserves.h"

#define MAX_PAGES (128 * CX_MIB / CX_PAGE) /* in a block that is counted and cached */
#define CACHE_PAGES (2 * MAX_PAGES)

enum {
  SLOTS = 256,
  WORTH_PARKING = 6, /* pages, whose faults cost more than two mremap calls */
  LEAN_PAGES = 32,
  LEAN_USES = 8,
  STALE_RUNS = 4096,
  SUSPECT_SCANS = 4,
};

struct cx_blocks {
  size_t used, live; /* slots that have ever been used; slots in use by this run */
  size_t cached_pages, cache_limit;
  unsigned suspect_scans, worth_parking;
  uint64_t last_small_release; /* the number of that run, plus one */
  bool reserves_keep_pages;
  struct cx_block *slots;
  /* Which pages of each block are resident. Interleaved, so that small blocks share a page. */
  uint64_t (*bitmaps)[SLOTS];
};

static size_t pages_of(const struct cx_block *block) { return cx_size(block->range) / CX_PAGE; }

static uint64_t *word_for(const struct cx_block *block, size_t page) {
  return &cx_state()->blocks->bitmaps[page / 64][block - cx_state()->blocks->slots];
}

static uintptr_t parking_for(const struct cx_block *block) {
  return cx_state()->parking.start + (block - cx_state()->blocks->slots) * MAX_PAGES * CX_PAGE;
}

struct cx_range cx_blocks_spare_parking(void) {
  return (struct cx_range){parking_for(cx_state()->blocks->slots + SLOTS), cx_state()->parking.end};
}

struct cx_outcome cx_blocks_prepare(void) {
  struct cx_blocks *blocks = CX_CREATE(blocks);
  char *probe = cx_allocate(CX_PAGE, false);
  if (!blocks || !probe) return cx_need_memory(false);
  blocks->slots = cx_allocate(SLOTS * sizeof *blocks->slots, false);
  blocks->bitmaps = cx_allocate(MAX_PAGES / 64 * sizeof *blocks->bitmaps, false);
  blocks->reserves_keep_pages = cx_reserves_keep_pages(probe);
  blocks->worth_parking = WORTH_PARKING;
  blocks->cache_limit = cx_uses(CX_BLOCK_CACHE) ? CACHE_PAGES : 0;
  return cx_need_memory(blocks->slots && blocks->bitmaps);
}

static void forget_pages_from(struct cx_block *block, size_t first) {
  for (size_t page = first; block->resident && page < pages_of(block); page += 64 - page % 64) {
    uint64_t *word = word_for(block, page), going = *word & ~0UL << page % 64;
    block->resident -= __builtin_popcountl(going);
    *word ^= going;
  }
}

long cx_blocks_cached_kb(void) { return (long)(cx_state()->blocks->cached_pages * CX_PAGE / 1024); }

static void set_state(struct cx_block *block, int state) {
  struct cx_blocks *blocks = cx_state()->blocks;
  if (block->state == CX_BLOCK_PARKED) blocks->cached_pages -= block->resident;
  if (state == CX_BLOCK_PARKED) blocks->cached_pages += block->resident;
  if (state == CX_BLOCK_FREE) forget_pages_from(block, 0);
  struct cx_usage *usage = &cx_state()->shared->usage;
  usage->spare_kb = CX_MIN(usage->spare_kb, cx_blocks_cached_kb());
  blocks->live += (state == CX_BLOCK_LIVE) - (block->state == CX_BLOCK_LIVE);
  block->state = state;
  block->last_use = cx_counters()->restores;
}

static void evict(struct cx_block *block) {
  if (block->kind == CX_BLOCK_RESERVE)
    cx_reserve_give_back(block->range);
  else
    cx_sys(munmap, parking_for(block), cx_size(block->range));
  set_state(block, CX_BLOCK_FREE);
}

void cx_blocks_limit_cache(size_t pages) {
  struct cx_blocks *blocks = cx_state()->blocks;
  blocks->cache_limit = CX_MIN(blocks->cache_limit, pages);
  /* The run may have opened a reserve's block behind our back. */
  for (struct cx_block *block = blocks->slots; block < blocks->slots + blocks->used; block++)
    if (block->state == CX_BLOCK_PARKED && block->kind != CX_BLOCK_RESERVE) evict(block);
}

bool cx_blocks_have_room(void) { return cx_state()->blocks->live < SLOTS; }

static struct cx_block *claim_slot(struct cx_range range, enum cx_block_kind kind) {
  struct cx_blocks *blocks = cx_state()->blocks;
  struct cx_block *chosen = NULL;
  for (struct cx_block *block = blocks->slots; block < blocks->slots + SLOTS; block++) {
    if (block->state == CX_BLOCK_FREE) {
      chosen = block;
      break;
    }
    if (block->state == CX_BLOCK_PARKED && (!chosen || block->last_use < chosen->last_use))
      chosen = block;
  }
  if (!chosen) return NULL;
  if (chosen->state == CX_BLOCK_PARKED) evict(chosen);
  blocks->used = CX_MAX(blocks->used, (size_t)(chosen - blocks->slots) + 1);
  *chosen =
      (struct cx_block){.range = range, .kind = kind, .small_pages = kind == CX_BLOCK_RESERVE};
  set_state(chosen, CX_BLOCK_LIVE);
  return chosen;
}

/* Runs repeat themselves, so the block last seen at this address fits best, then one of this size.
 */
static struct cx_block *best_parked(struct cx_range range, enum cx_block_kind kind) {
  struct cx_blocks *blocks = cx_state()->blocks;
  struct cx_block *best = NULL;
  size_t best_distance = SIZE_MAX, size = cx_size(range);
  for (struct cx_block *block = blocks->slots; block < blocks->slots + blocks->used; block++) {
    size_t other = cx_size(block->range);
    if (block->state != CX_BLOCK_PARKED || block->kind != kind || other > 2 * size ||
        size > 2 * other)
      continue;
    size_t distance =
        CX_MAX(size, other) - CX_MIN(size, other) + (block->range.start != range.start);
    if (distance < best_distance) {
      best = block;
      best_distance = distance;
    }
  }
  return best;
}

/* The parking area is not mapped, so enough large mappings reach it. Retiring bars the gate, and so
 * nothing is parked on top of them. */
static bool stays_clear_of_parking(struct cx_range range) {
  return !cx_overlap(range, cx_state()->parking) || cx_retire(cx_must_replace(SYS_mmap));
}

void cx_blocks_add(struct cx_range range, enum cx_block_kind kind) {
  if (!stays_clear_of_parking(range)) return;
  bool too_large = cx_size(range) > MAX_PAGES * CX_PAGE;
  if (too_large && kind == CX_BLOCK_HEAP) return;
  if (too_large) kind = CX_BLOCK_PLAIN;
  struct cx_block *block = best_parked(range, kind);
  if (block) {
    if (!cx_failed(cx_sys(mremap, parking_for(block), cx_size(block->range), cx_size(range),
                          MREMAP_MAYMOVE | MREMAP_FIXED, range.start))) {
      set_state(block, CX_BLOCK_LIVE);
      cx_block_resize(block, range);
      return;
    }
    evict(block); /* and a failed mremap may have unmapped its destination */
    int flags = CX_ANONYMOUS | MAP_FIXED | (kind == CX_BLOCK_NO_RESERVE ? MAP_NORESERVE : 0);
    cx_sys(mmap, range.start, cx_size(range), CX_READ_WRITE, flags, -1, 0);
  }
  claim_slot(range, kind);
}

bool cx_blocks_open_reserve(struct cx_range range) {
  struct cx_blocks *blocks = cx_state()->blocks;
  if (cx_size(range) > MAX_PAGES * CX_PAGE) return false;
  for (struct cx_block *block = blocks->slots; block < blocks->slots + blocks->used; block++)
    if (block->state == CX_BLOCK_PARKED && block->kind == CX_BLOCK_RESERVE &&
        block->range.start == range.start && block->range.end == range.end &&
        cx_reserve_unpark(range)) {
      set_state(block, CX_BLOCK_LIVE);
      return true;
    }
  cx_blocks_leave_reserve(range);
  return cx_reserve_open(range) && claim_slot(range, CX_BLOCK_RESERVE);
}

void cx_blocks_leave_reserve(struct cx_range range) {
  struct cx_blocks *blocks = cx_state()->blocks;
  for (struct cx_block *block = blocks->slots; block < blocks->slots + blocks->used; block++)
    if (block->state == CX_BLOCK_PARKED && block->kind == CX_BLOCK_RESERVE &&
        cx_overlap(block->range, range))
      evict(block);
}

struct cx_block *cx_blocks_find(struct cx_range range) {
  struct cx_blocks *blocks = cx_state()->blocks;
  for (struct cx_block *block = blocks->slots; block < blocks->slots + blocks->used; block++)
    if (block->state == CX_BLOCK_LIVE && cx_overlap(block->range, range)) return block;
  return NULL;
}

bool cx_blocks_each(bool (*visit)(struct cx_range, void *), void *context) {
  struct cx_blocks *blocks = cx_state()->blocks;
  for (struct cx_block *block = blocks->slots; block < blocks->slots + blocks->used; block++)
    if (cx_size(block->range) < CX_GIB && !visit(block->range, context)) return false;
  return true;
}

/* Marks the resident pages among `count` from `first` on, and returns the least number of faults
 * that the new ones can have taken. If all are resident, one huge page may have done it. */
static size_t count_group(struct cx_block *block, size_t first, const uint64_t *bits, size_t count,
                          bool may_be_huge) {
  size_t fresh = 0, resident = 0;
  uint64_t swapped = block->kind == CX_BLOCK_COUNTED ? 0 : CX_PAGE_SWAPPED; /* as guards look */
  for (size_t i = 0; i < count; i++) {
    if (!(bits[i] & (CX_PAGE_PRESENT | swapped))) continue;
    uint64_t *word = word_for(block, first + i), bit = 1UL << (first + i) % 64;
    fresh += !(*word & bit);
    *word |= bit;
    resident++;
  }
  block->resident += fresh;
  return may_be_huge && resident == count ? fresh == CX_HUGE_PAGES : fresh;
}

static bool count_part(struct cx_range part, void *context) {
  struct cx_block *block = context;
  size_t huge = block->small_pages ? 0 : cx_state()->regions->huge_pages;
  size_t base = block->range.start / CX_PAGE, group = huge ? huge : CX_HUGE_PAGES;
  for (size_t page = part.start / CX_PAGE - base, last = part.end / CX_PAGE - base; page < last;) {
    size_t batch = CX_MIN(last - page, CX_PAGEMAP_BATCH - (base + page) % group % CX_PAGEMAP_BATCH);
    const uint64_t *bits = cx_pagemap_read(block->range.start + page * CX_PAGE, batch);
    if (!bits) return false;
    for (size_t end = page + batch, count = 0; page < end; page += count, bits += count) {
      count = CX_MIN(end - page, group - (base + page) % group);
      cx_state()->run.explained_faults += (int64_t)count_group(block, page, bits, count, huge);
    }
  }
  return true;
}

/* A thread's stack and its arena are large and nearly empty. */
void cx_block_count(struct cx_block *block) {
  if (block->kind == CX_BLOCK_PLAIN || block->resident == pages_of(block)) return;
  bool is_sparse =
      block->kind == CX_BLOCK_COUNTED && pages_of(block) > CX_HUGE_PAGES && cx_pagemap_can_skip();
  if (!(is_sparse ? cx_pagemap_each_part(block->range, count_part, block)
                  : count_part(block->range, block)))
    cx_note(CX_NOTE_STRAY);
}

void cx_block_make_plain(struct cx_block *block) {
  cx_block_count(block);
  forget_pages_from(block, 0);
  block->kind = CX_BLOCK_PLAIN;
}

void cx_block_stop_caching(struct cx_block *block) {
  if (block->kind != CX_BLOCK_PLAIN) block->kind = CX_BLOCK_COUNTED;
}

void cx_block_resize(struct cx_block *block, struct cx_range range) {
  bool too_large = cx_size(range) > MAX_PAGES * CX_PAGE;
  stays_clear_of_parking(range);
  forget_pages_from(block, too_large ? 0 : cx_size(range) / CX_PAGE);
  if (too_large) block->kind = CX_BLOCK_PLAIN;
  block->range = range;
}

/* Clears its pages, and says whether they have earned their keep. */
static bool clear(struct cx_block *block) {
  size_t changed = 0;
  bool is_wide = cx_state()->has_wide_vectors && !cx_state()->run.is_under_way;
  for (size_t page = 0; page < pages_of(block); page += 64)
    for (uint64_t word = *word_for(block, page); word; word &= word - 1)
      changed += cx_reset_page((char *)block->range.start + (page + __builtin_ctzl(word)) * CX_PAGE,
                               NULL, is_wide);
  cx_state()->run.pages_changed += changed;
  bool lean = block->resident > LEAN_PAGES + 8 * changed;
  block->lean_uses = lean ? block->lean_uses + 1 : 0;
  return block->lean_uses < LEAN_USES;
}

/* khugepaged would make pages resident that no fault tells of, and that we would never clear. */
static bool keep_pages_small(struct cx_block *block) {
  if (block->small_pages) return true;
  cx_sys(madvise, block->range.start, cx_size(block->range), MADV_NOHUGEPAGE);
  cx_block_count(block);
  block->small_pages = true;
  return !cx_noted(CX_NOTE_STRAY);
}

static bool park(struct cx_block *block) {
  struct cx_blocks *blocks = cx_state()->blocks;
  size_t size = cx_size(block->range);
  if (block->kind <= CX_BLOCK_COUNTED || cx_noted(CX_NOTE_STRAY) ||
      blocks->cached_pages + block->resident >= blocks->cache_limit)
    return false;
  if (block->kind == CX_BLOCK_RESERVE) {
    if (!blocks->reserves_keep_pages || !clear(block)) return false;
    block->must_close = !cx_keys_close(block->range);
    return true;
  }
  /* brk() refuses to shrink over a hole, so a heap block leaves an empty mapping behind. */
  int flags =
      MREMAP_MAYMOVE | MREMAP_FIXED | (block->kind == CX_BLOCK_HEAP ? CX_KEEP_OLD_MAPPING : 0);
  if (block->resident && block->resident < blocks->worth_parking)
    blocks->last_small_release = cx_counters()->restores + 1;
  if (block->resident < blocks->worth_parking || block->lean_uses >= LEAN_USES ||
      !keep_pages_small(block) ||
      cx_failed(cx_sys(mremap, block->range.start, size, size, flags, parking_for(block))))
    return false;
  /* Only now, since until the move another thread could write to it. */
  struct cx_range home = block->range;
  block->range = (struct cx_range){parking_for(block), parking_for(block) + size};
  if (cx_noted(CX_NOTE_THREAD) && cx_state()->run.is_under_way) cx_block_count(block);
  clear(block);
  block->range = home;
  return true;
}

void cx_block_release(struct cx_block *block) {
  bool parked = park(block);
  if (!parked && block->kind == CX_BLOCK_RESERVE)
    cx_reserve_give_back(block->range);
  else if (!parked && block->kind != CX_BLOCK_HEAP)
    cx_sys(munmap, block->range.start, cx_size(block->range));
  set_state(block, parked ? CX_BLOCK_PARKED : CX_BLOCK_FREE);
}

static void close_reserves(struct cx_blocks *blocks) {
  struct cx_block *end = blocks->slots + blocks->used;
  for (struct cx_block *first = blocks->slots; first < end; first++) {
    if (!first->must_close) continue;
    struct cx_range span = first->range;
    for (const struct cx_block *other = first + 1; other < end; other++)
      if (other->must_close) cx_reserve_widen(&span, other->range);
    bool is_closed = cx_reserve_close(span);
    for (struct cx_block *block = first; block < end; block++) {
      if (!block->must_close || !cx_within(block->range, span)) continue;
      block->must_close = false;
      if (!is_closed) evict(block);
    }
  }
}

void cx_blocks_release_all(int64_t faults) {
  struct cx_blocks *blocks = cx_state()->blocks;
  uint64_t now = cx_counters()->restores;
  if (!blocks->live && now % STALE_RUNS) return;
  for (struct cx_block *block = blocks->slots; block < blocks->slots + blocks->used; block++) {
    if (block->state == CX_BLOCK_LIVE) {
      if (faults > cx_state()->run.explained_faults) cx_block_count(block);
      cx_block_release(block);
    } else if (block->state == CX_BLOCK_PARKED && now - block->last_use > STALE_RUNS) {
      evict(block);
    }
  }
  close_reserves(blocks);
}

void cx_blocks_forget_live(void) {
  struct cx_blocks *blocks = cx_state()->blocks;
  for (struct cx_block *block = blocks->slots; block < blocks->slots + blocks->used; block++) {
    if (block->state != CX_BLOCK_FREE && block->kind == CX_BLOCK_RESERVE)
      evict(block);
    else if (block->state == CX_BLOCK_LIVE)
      set_state(block, CX_BLOCK_FREE);
  }
}

/* A fresh page that is read and then written takes two faults, and we can vouch for only one. If
 * that makes runs scan in vain, even the smallest block is worth keeping. */
void cx_blocks_note_vain_scan(void) {
  struct cx_blocks *blocks = cx_state()->blocks;
  if (blocks->last_small_release == cx_counters()->restores + 1 &&
      ++blocks->suspect_scans == SUSPECT_SCANS)
    blocks->worth_parking = 1;
}
