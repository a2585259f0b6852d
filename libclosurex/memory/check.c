/* Compares a restored runner's memory with the keeper's, through /proc. It trusts none of the
 * notes, fault counts and sets that restoring relies on. */
#include "libclosurex/memory/check.h"
#include "libclosurex/core/remote.h"
#include "libclosurex/memory/kept.h"
#include "libclosurex/memory/scan.h"

struct check {
  /* Not process_vm_readv(): that pins pages, which gives the runner copies of its own, and a scan
   * would take those for the next run's writes. */
  long memory, pagemap;
  uintptr_t covered; /* the regions up to here have been seen in the runner */
};

static bool compare_part(const struct check *check, uintptr_t address) {
  char theirs[CX_LEAST_PAGE];
  const struct cx_region *region = cx_region_from(address);
  uint64_t own = 0;
  if (cx_sys(pread64, check->memory, theirs, sizeof theirs, address) != sizeof theirs)
    return cx_differs("the page at 0x%lx cannot be read", address);
  /* Reading below our own stack would grow it. */
  bool absent = region->stack && cx_sys(mincore, cx_page_down(address), CX_PAGE, &own) < 0;
  static const char zeros[sizeof theirs];
  const char *ours = absent ? zeros : (const char *)address;
  for (size_t at = 0; (at += cx_common(theirs + at, ours + at, sizeof theirs - at)) < sizeof theirs;
       at++)
    if (!cx_is_kept((struct cx_range){address + at, address + at + 1}))
      return cx_differs("the byte at 0x%lx", address + at);
  return true;
}

static bool compare_if_private(uintptr_t address, uint64_t bits, void *context) {
  for (size_t at = 0; at < CX_PAGE && !(bits & CX_PAGE_FILE); at += CX_LEAST_PAGE)
    if (!compare_part(context, address + at)) return false;
  return true;
}

/* Pages that either process has, but for those that both take from a file. */
static void compare_contents(struct check *check, const struct cx_region *region) {
  if (region->shared || region->kernel || !(region->rights & PROT_READ) ||
      cx_scan_is_too_wide(region))
    return;
  cx_scan_region(region, compare_if_private, check);
  int own = cx_pagemap_swap((int)check->pagemap);
  cx_scan_region(region, compare_if_private, check);
  cx_pagemap_swap(own);
}

static void compare_mapping(const struct cx_region *mapping, void *context) {
  struct check *check = context;
  if (cx_overlap(mapping->range, cx_own_addresses()) || mapping->range.end > CX_USER_END) return;
  for (uintptr_t at = mapping->range.start; at < mapping->range.end;) {
    const struct cx_region *region = cx_region_from(at), *expected = cx_region_from(check->covered);
    if (region == cx_regions_end() || region->range.start > at ||
        region->rights != mapping->rights || region->shared != mapping->shared ||
        region->anonymous != mapping->anonymous) {
      cx_differs("the mapping at 0x%lx", at);
      return;
    }
    uintptr_t next = CX_MAX(check->covered, expected->range.start);
    if (at != next && !expected->stack) cx_differs("nothing is mapped at 0x%lx", next);
    at = check->covered = CX_MIN(mapping->range.end, region->range.end);
  }
}

void cx_memory_compare(void) {
  struct check check = {.memory = cx_open(cx_runner_file("mem").text, O_RDONLY),
                        .pagemap = cx_open(cx_runner_file("pagemap").text, O_RDONLY)};
  if (check.pagemap < 0) cx_differs("its pagemap cannot be read");
  cx_each_mapping(cx_runner_file("maps").text, compare_mapping, &check);
  if (cx_region_from(check.covered) != cx_regions_end()) cx_differs("the last mappings");
  for (const struct cx_region *region = cx_region_from(0); region < cx_regions_end(); region++)
    compare_contents(&check, region);
  cx_sys(close, check.memory);
  cx_sys(close, check.pagemap);
}
