/* Finds written pages. Every first write to a page takes a fault, so a run whose faults are all
 * accounted for has written nothing else, and most runs need no scan at all. */
#include <sys/sysinfo.h>

#include "libclosurex/core/state.h"
#include "libclosurex/memory/blocks.h"
#include "libclosurex/memory/hot.h"
#include "libclosurex/memory/scan.h"

extern void __asan_init(void) __attribute__((weak));
extern void __msan_init(void) __attribute__((weak));

#define WINDOW (64 * CX_PAGE)
#define SPARSE (4 * CX_MIB)
#define TOO_WIDE (2 * CX_GIB)
#define NEARBY (64 * CX_MIB)
#define POPULATE_BUDGET (64 * CX_MIB)

enum { MAX_WINDOWS = 256, SCANS_BEFORE_POPULATING = 3 };

struct cx_scan {
  int64_t unexplained;
  unsigned full_scans;
  bool has_swapped;
  /* Shared with later runners: where pages were found before, the latest first. */
  struct history {
    size_t count;
    uintptr_t windows[MAX_WINDOWS];
  } * history;
};

struct cx_outcome cx_scan_prepare(void) {
  struct cx_scan *scan = CX_CREATE(scan);
  if (scan) scan->history = cx_allocate(sizeof *scan->history, true);
  return cx_need_memory(scan && scan->history);
}

static void remember(struct history *history, uintptr_t address) {
  uintptr_t window = address & ~(WINDOW - 1);
  size_t at = 0;
  while (at < history->count && history->windows[at] != window) at++;
  if (at == history->count && history->count < MAX_WINDOWS) history->count++;
  for (at = CX_MIN(at, MAX_WINDOWS - 1UL); at; at--)
    history->windows[at] = history->windows[at - 1];
  history->windows[0] = window;
}

static bool adopt(uintptr_t address, uint64_t bits, void *context) {
  struct cx_scan *scan = context;
  if (!cx_page_is_written(bits) || cx_hot_holds(address)) return true;
  if (bits & CX_PAGE_PRESENT) scan->unexplained--; /* a swapped page need not have faulted */
  remember(scan->history, address);
  return cx_hot_add(address);
}

/* Scans the tracked parts of a range. */
static bool scan_range(struct cx_scan *scan, struct cx_range range) {
  for (const struct cx_region *region = cx_region_from(range.start);
       region < cx_regions_end() && region->range.start < range.end; region++)
    if (cx_region_is_tracked(region) &&
        !cx_pagemap_each(cx_intersect(range, region->range), adopt, scan))
      return false;
  return true;
}

static bool scan_likely_places(struct cx_scan *scan) {
  /* A find moves its window to the front, which leaves the later ones where they are. */
  for (size_t i = 0; i < scan->history->count && scan->unexplained > 0; i++) {
    uintptr_t window = scan->history->windows[i];
    if (!scan_range(scan, (struct cx_range){window, window + WINDOW})) return false;
  }
  return true;
}

static bool is_sparse(const struct cx_region *region) {
  return cx_size(region->range) >= SPARSE && region->resident < cx_size(region->range) / 16;
}

bool cx_scan_is_too_wide(const struct cx_region *region) {
  return cx_size(region->range) > TOO_WIDE && is_sparse(region) && !cx_pagemap_can_skip();
}

bool cx_scan_region(const struct cx_region *region, cx_page_visitor *visit, void *context) {
  if (is_sparse(region) && cx_pagemap_can_skip())
    return cx_pagemap_each_sparse(region->range, visit, context);
  return cx_pagemap_each(region->range, visit, context);
}

/* Scans what a sanitizer writes when the program uses `range`. */
static bool scan_shadow_of(struct cx_range range, void *scan) {
  if (__asan_init)
    return scan_range(scan, (struct cx_range){cx_page_down(CX_ASAN_SHADOW(range.start)),
                                              cx_page_up(CX_ASAN_SHADOW(range.end))});
  if (!__msan_init) return true;
  uintptr_t shadow = CX_MSAN_SHADOW(range.start), origins = CX_MSAN_ORIGINS(range.start);
  return scan_range(scan, (struct cx_range){shadow, shadow + cx_size(range)}) &&
         scan_range(scan, (struct cx_range){origins, origins + cx_size(range)});
}

static void audit(const struct cx_region *mapping, void *context) {
  const struct cx_region *region = cx_region_from(mapping->range.start);
  if (region < cx_regions_end() && cx_overlap(region->range, mapping->range) &&
      cx_region_is_tracked(region) && cx_scan_is_too_wide(region) &&
      mapping->unshared > cx_hot_count_in(mapping->range) * CX_PAGE)
    *(bool *)context = false;
}

/* Without PAGEMAP_SCAN we guess where the writes are, and let the kernel's totals judge that. */
static bool scan_wide_regions(struct cx_scan *scan) {
  uintptr_t covered = 0;
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++) {
    if (cx_size(region->range) > TOO_WIDE) {
      /* A hot page that the totals lack would cover for a written page that we have missed. */
      cx_hot_unshare(region->range);
      continue;
    }
    /* New mappings land just below old ones. */
    uintptr_t below = region->range.start - CX_MIN(region->range.start, NEARBY);
    if (region > cx_region_from(0)) covered = region[-1].range.end;
    if (!scan_shadow_of((struct cx_range){CX_MAX(below, covered), region->range.end}, scan))
      return false;
  }
  if (!cx_blocks_each(scan_shadow_of, scan) || !scan_likely_places(scan)) return false;
  bool complete = true;
  return cx_each_mapping("/proc/self/smaps", audit, &complete) == 0 && complete;
}

static bool is_unwritten(uintptr_t address, uint64_t bits, void *context) {
  (void)address;
  (void)context;
  return !cx_page_is_written(bits) || !(bits & CX_PAGE_PRESENT);
}

static bool is_read_only(const struct cx_region *region) {
  return region->rights & PROT_READ && !(region->rights & PROT_WRITE) && !region->shared &&
         !region->kernel && !cx_scan_is_too_wide(region);
}

static bool swap_in(uintptr_t address, uint64_t bits, void *context) {
  (void)context;
  if (bits & CX_PAGE_SWAPPED) cx_sys(madvise, address, CX_PAGE, CX_POPULATE_READ);
  return true;
}

/* While the keeper's page is swapped out, one that a runner has only read is the runner's alone,
 * and so looks written. That would cost every later runner too. */
void cx_scan_share_swapped(void) {
  if (cx_runner_outcome().cause != CX_CAUSE_UNTRACKED_WRITE) return;
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    if (is_read_only(region)) cx_scan_region(region, swap_in, NULL);
}

static bool stack_has_outgrown(const struct cx_region *region) {
  uintptr_t below = region->range.start - CX_PAGE;
  bool has_room = region == cx_region_from(0) || region[-1].range.end <= below;
  return has_room && cx_sys(msync, below, CX_PAGE, MS_ASYNC) == 0;
}

static bool scan_everything(struct cx_scan *scan) {
  bool any_too_wide = false;
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++) {
    if (scan->unexplained <= 0) return true;
    if (!cx_region_is_tracked(region)) continue;
    if (cx_scan_is_too_wide(region))
      any_too_wide = true;
    else if (!cx_scan_region(region, adopt, scan) ||
             (region->grows_down && stack_has_outgrown(region)))
      return false;
  }
  if (any_too_wide && scan->unexplained > 0 && !scan_wide_regions(scan)) return false;
  /* Read-only memory can be written through /proc/self/mem or ptrace. */
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    if (scan->unexplained > 0 && is_read_only(region) &&
        !cx_scan_region(region, is_unwritten, NULL))
      return false;
  return true;
}

/* The first use of a page of code or constants is a fault that no scan can explain. A runner that
 * looks like lasting takes them all at once. */
static void populate_files(void) {
  size_t budget = POPULATE_BUDGET;
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++) {
    size_t size = cx_size(region->range);
    if (region->anonymous || region->shared || !(region->rights & PROT_READ) || size > budget)
      continue;
    cx_sys(madvise, region->range.start, size, CX_POPULATE_READ);
    budget -= size;
  }
}

/* One fault can bring back many swapped pages, which would then explain more than one. */
static bool is_swapping(void) {
  struct sysinfo machine = {0};
  if (cx_sys(sysinfo, &machine) < 0 || machine.freeswap == machine.totalswap) return false;
  struct cx_scan *scan = cx_state()->scan;
  return scan->has_swapped |= cx_status_number(0, "VmSwap:", 1) || cx_state()->run.usage.ru_majflt;
}

struct cx_outcome cx_scan(int64_t faults) {
  struct cx_scan *scan = cx_state()->scan;
  struct cx_counters *counters = &cx_state()->shared->counters;
  if (faults != CX_UNCOUNTED && is_swapping()) faults = CX_UNCOUNTED;
  scan->unexplained = faults;
  counters->scans++;
  counters->full_scans++;
  bool sound = scan_everything(scan);
  if (scan->unexplained > 0) cx_blocks_note_vain_scan();
  if (++scan->full_scans == SCANS_BEFORE_POPULATING && cx_uses(CX_PREFAULT)) populate_files();
  return sound ? CX_OK : cx_must_replace(CX_CAUSE_UNTRACKED_WRITE);
}
