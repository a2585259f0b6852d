/* Reads the program's mappings from /proc. */
#include "libclosurex/memory/regions.h"
#include "libclosurex/core/state.h"

#define THP "/sys/kernel/mm/transparent_hugepage/"
#define STACK_ROOM (64 * CX_MIB)

struct reader {
  struct cx_region region;
  void (*visit)(const struct cx_region *, void *);
  void *context;
};

/* START-END RIGHTS OFFSET MAJOR:MINOR INODE NAME */
static struct cx_region parse_heading(const char *at) {
  struct cx_region region = {0};
  region.range.start = cx_parse(&at, 16);
  at++;
  region.range.end = cx_parse(&at, 16);
  region.rights = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
                  (at[3] == 'x' ? PROT_EXEC : 0);
  region.shared = at[4] == 's';
  at += 5;
  cx_parse(&at, 16);
  cx_parse(&at, 16);
  at++;
  cx_parse(&at, 16);
  bool has_file = cx_parse(&at, 10) != 0;
  while (*at == ' ') at++;
  region.heap = cx_equal(at, "[heap]");
  region.stack = cx_equal(at, "[stack]");
  region.kernel = cx_after(at, "[v") || cx_after(at, "[uprobes");
  region.anonymous = !has_file && !region.shared && !region.kernel;
  return region;
}

static void parse_detail(struct cx_region *region, const char *line) {
  const char *at = NULL;
  if ((at = cx_after(line, "Rss:"))) {
    region->resident += cx_parse(&at, 10) * 1024;
  } else if ((at = cx_after(line, "Private_Clean:")) || (at = cx_after(line, "Private_Dirty:"))) {
    region->unshared += cx_parse(&at, 10) * 1024;
  } else if ((at = cx_after(line, "Swap:"))) {
    size_t swapped = cx_parse(&at, 10) * 1024;
    region->resident += swapped;
    region->unshared += swapped;
  } else if ((at = cx_after(line, "VmFlags:"))) {
    region->wipe_on_fork = cx_find(at, " wf");
    region->dont_fork = cx_find(at, " dc");
    region->droppable = cx_find(at, " dp");
    region->no_reserve = cx_find(at, " nr");
    region->grows_down = cx_find(at, " gd");
    region->guarded = cx_find(at, " gu");
    region->huge = cx_find(at, " hg");
    region->mergeable = cx_find(at, " mg");
    region->hugetlb = cx_find(at, " ht");
  }
}

static void read_line(const char *line, void *context) {
  struct reader *reader = context;
  if (*line >= 'A' && *line <= 'Z') {
    parse_detail(&reader->region, line);
    return;
  }
  if (reader->region.range.end) reader->visit(&reader->region, reader->context);
  reader->region = parse_heading(line);
}

long cx_each_mapping(const char *path, void (*visit)(const struct cx_region *, void *),
                     void *context) {
  struct reader reader = {.visit = visit, .context = context};
  long result = cx_each_line(path, read_line, &reader);
  if (reader.region.range.end) visit(&reader.region, context);
  return result;
}

static void match(const struct cx_region *region, void *context) {
  struct cx_range *wanted = context;
  if (cx_within(wanted[0], region->range)) wanted[1] = region->range;
}

struct cx_range cx_mapping_around(uintptr_t address) {
  struct cx_range wanted[2] = {{address, address + 1}};
  cx_each_mapping("/proc/self/maps", match, wanted);
  return wanted[1];
}

static void add(const struct cx_region *region, void *context) {
  struct cx_regions *regions = context;
  if (cx_overlap(region->range, cx_state()->arena) || region->range.end > CX_USER_END) return;
  if (regions->count++ >= CX_MAX_REGIONS) return;
  struct cx_region *added = &regions->all[regions->count - 1];
  *added = *region;
  if (region->stack && regions->count > 1) {
    regions->stack_start = region->range.start;
    uintptr_t lowest = region->range.end - cx_page_up(CX_MIN(cx_limit(RLIMIT_STACK), STACK_ROOM));
    added->range.start = CX_MIN(region->range.start, CX_MAX(lowest, added[-1].range.end));
  }
}

static size_t read_huge_page_policy(void) {
  char policy[64], path[96];
  bool always =
      cx_read_file(THP "enabled", policy, sizeof policy) < 0 || cx_find(policy, "[always]");
  for (size_t pages = 2; pages < CX_HUGE_PAGES; pages *= 2) {
    cx_format(path, THP "hugepages-%lukB/enabled", pages * CX_PAGE / 1024);
    cx_read_file(path, policy, sizeof policy);
    if (cx_find(policy, "[always]") || (always && cx_find(policy, "[inherit]"))) return pages;
  }
  return always ? CX_HUGE_PAGES : 0;
}

struct cx_outcome cx_regions_read(void) {
  if (cx_state()->regions) return CX_OK;
  struct cx_regions *regions = CX_CREATE(regions);
  if (!regions) return cx_need_memory(false);
  long result = cx_each_mapping("/proc/self/smaps", add, regions);
  cx_state()->regions = NULL;
  if (result < 0 || !regions->count)
    return cx_must_fork("reading /proc/self/smaps", result, "mount /proc");
  if (regions->count > CX_MAX_REGIONS)
    return cx_must_fork("the program has more than 4096 mappings", 0,
                        "take the snapshot before it makes them");
  for (size_t i = 0; i < regions->count; i++)
    if (regions->all[i].hugetlb && !regions->all[i].shared)
      return cx_must_fork("the program has private MAP_HUGETLB memory", 0,
                          "build it without huge pages for fuzzing");
  regions->huge_pages = read_huge_page_policy();
  cx_state()->regions = regions;
  return CX_OK;
}

static void advise(const struct cx_region *region, int advice) {
  cx_sys(madvise, region->range.start, cx_size(region->range), advice);
}

void cx_regions_freeze(void) {
  struct cx_regions *regions = cx_state()->regions;
  for (const struct cx_region *region = regions->all; region < cx_regions_end(); region++) {
    /* A fault must write one page, or counting faults would prove nothing. */
    if ((region->anonymous || cx_region_is_tracked(region)) &&
        (regions->huge_pages || region->huge))
      advise(region, MADV_NOHUGEPAGE);
    /* A written page that the kernel has merged with an equal one would look unwritten. */
    if (region->mergeable) advise(region, MADV_UNMERGEABLE);
    /* Forking a runner is no fork of the program's, so it must lose nothing. Memory that the
     * kernel may drop at any time cannot be carried, and is dropped here instead. */
    if (region->droppable) advise(region, MADV_DONTNEED);
    if (region->wipe_on_fork) advise(region, MADV_KEEPONFORK);
    if (region->dont_fork) advise(region, MADV_DOFORK);
    regions->has_fork_advice |= region->wipe_on_fork || region->dont_fork;
  }
}

void cx_regions_thaw(void) {
  const struct cx_regions *regions = cx_state()->regions;
  if (!regions->has_fork_advice) return;
  for (const struct cx_region *region = regions->all; region < cx_regions_end(); region++) {
    if (region->wipe_on_fork) advise(region, MADV_WIPEONFORK);
    if (region->dont_fork) advise(region, MADV_DONTFORK);
  }
}

const struct cx_region *cx_regions_end(void) {
  return cx_state()->regions->all + cx_state()->regions->count;
}

const struct cx_region *cx_region_from(uintptr_t address) {
  const struct cx_region *low = cx_state()->regions->all, *high = cx_regions_end();
  while (low < high) {
    const struct cx_region *middle = low + (high - low) / 2;
    if (middle->range.end <= address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const struct cx_region *cx_region_around(struct cx_range range) {
  const struct cx_region *region = cx_region_from(range.start);
  return region < cx_regions_end() && cx_within(range, region->range) ? region : NULL;
}

bool cx_region_is_foreign_shared(const struct cx_region *region) {
  for (size_t i = 0; i < CX_COUNT(cx_state()->own_maps); i++)
    if ((uintptr_t)cx_state()->own_maps[i] - region->range.start < cx_size(region->range))
      return false;
  return region->shared && region->rights & PROT_WRITE;
}
