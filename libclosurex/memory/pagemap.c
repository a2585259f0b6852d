/* Reads /proc/self/pagemap, with the PAGEMAP_SCAN ioctl where the kernel has it (Linux 6.7). */
#include <sys/ioctl.h>

#include "libclosurex/core/state.h"
#include "libclosurex/memory/pagemap.h"

/* The ioctl's interface, which older kernel headers lack. */
struct found_range {
  uint64_t start, end, categories;
};

struct scan_request {
  uint64_t size, flags, start, end, walk_end, results, result_count, max_pages;
  uint64_t inverted, all_of, any_of, returned;
};

#define SCAN_IOCTL _IOWR('f', 16, struct scan_request)
enum { IS_PRESENT = 1 << 3, IS_SWAPPED = 1 << 4, IS_ZERO_PAGE = 1 << 5 };

/* Reading this many empty entries costs less than another system call. */
#define BRIDGED_GAP (128 * CX_PAGE)

struct cx_pagemap {
  int fd;
  pid_t opened_as; /* cx_state()->pid: after a fork it shows another process's pages */
  bool can_skip;
  uint64_t *bits;
};

int cx_pagemap_swap(int fd) {
  int old = cx_state()->pagemap->fd;
  cx_state()->pagemap->fd = fd;
  return old;
}

/* A runner opens its own on first use, since many live for one run only. */
static long descriptor(void) {
  struct cx_pagemap *pagemap = cx_state()->pagemap;
  if (pagemap->opened_as != cx_state()->pid &&
      !cx_replace_hidden_fd(pagemap->fd, cx_open("/proc/self/pagemap", O_RDONLY)))
    return -1;
  pagemap->opened_as = cx_state()->pid;
  return pagemap->fd;
}

const uint64_t *cx_pagemap_read(uintptr_t start, size_t pages) {
  uint64_t *bits = cx_state()->pagemap->bits;
  long size = (long)(pages * sizeof *bits);
  long result = cx_sys(pread64, descriptor(), bits, size, start / CX_PAGE * sizeof *bits);
  return result == size ? bits : NULL;
}

bool cx_pagemap_each(struct cx_range range, cx_page_visitor *visit, void *context) {
  for (uintptr_t start = range.start; start < range.end;) {
    size_t pages = CX_MIN((range.end - start) / CX_PAGE, (size_t)CX_PAGEMAP_BATCH);
    const uint64_t *bits = cx_pagemap_read(start, pages);
    if (!bits) return false;
    for (size_t i = 0; i < pages; i++, start += CX_PAGE)
      if (bits[i] & (CX_PAGE_PRESENT | CX_PAGE_SWAPPED) && !(bits[i] & CX_PAGE_GUARD) &&
          !visit(start, bits[i], context))
        return false;
  }
  return true;
}

static long find_ranges(struct cx_range *range, struct found_range *found, size_t capacity) {
  struct scan_request request = {.size = sizeof request,
                                 .start = range->start,
                                 .end = range->end,
                                 .results = (uintptr_t)found,
                                 .result_count = capacity,
                                 .inverted = IS_ZERO_PAGE,
                                 .all_of = IS_ZERO_PAGE,
                                 .any_of = IS_PRESENT | IS_SWAPPED};
  long count = cx_sys(ioctl, descriptor(), SCAN_IOCTL, &request);
  range->start = request.walk_end;
  return count;
}

bool cx_pagemap_each_part(struct cx_range range, bool (*visit)(struct cx_range, void *),
                          void *context) {
  struct found_range found[128] = {0};
  while (range.start < range.end) {
    long count = find_ranges(&range, found, CX_COUNT(found));
    if (count < 0) return false;
    for (long i = 0; i < count; i++) {
      struct cx_range part = {found[i].start, found[i].end};
      while (i + 1 < count && found[i + 1].start - part.end < BRIDGED_GAP)
        part.end = found[++i].end;
      if (!visit(part, context)) return false;
    }
  }
  return true;
}

struct walk {
  cx_page_visitor *visit;
  void *context;
};

static bool walk_part(struct cx_range part, void *context) {
  const struct walk *walk = context;
  return cx_pagemap_each(part, walk->visit, walk->context);
}

bool cx_pagemap_each_sparse(struct cx_range range, cx_page_visitor *visit, void *context) {
  return cx_pagemap_each_part(range, walk_part, &(struct walk){visit, context});
}

long cx_populate(struct cx_range range, int advice) {
  /* A handler's faults would pass for ours, and hide the pages that it writes. */
  bool has_timers = cx_noted(CX_NOTE_TIMERS);
  uint64_t mask = has_timers ? cx_set_mask(~0UL) : 0;
  int64_t before = cx_faults();
  long result = cx_sys(madvise, range.start, cx_size(range), advice);
  cx_state()->run.explained_faults += cx_faults() - before;
  if (has_timers) cx_set_mask(mask);
  return result;
}

bool cx_pagemap_can_skip(void) { return cx_state()->pagemap->can_skip; }

struct cx_outcome cx_pagemap_prepare(void) {
  static const char cure[] = "run on Linux 5.10 or later with /proc mounted, outside gVisor";
  if (cx_state()->pagemap) return CX_OK;
  struct cx_pagemap *pagemap = cx_allocate(sizeof *pagemap, false);
  uint64_t *bits = cx_allocate(CX_PAGEMAP_BATCH * sizeof *bits, false);
  volatile char *probe = cx_allocate(CX_PAGE, false);
  if (!pagemap || !bits || !probe) return cx_need_memory(false);
  long fd = cx_hide_fd(cx_open("/proc/self/pagemap", O_RDONLY));
  if (fd < 0) return cx_need("opening /proc/self/pagemap", fd);
  *pagemap = (struct cx_pagemap){.fd = (int)fd, .bits = bits};
  cx_state()->pagemap = pagemap;

  int64_t faults = cx_faults();
  *probe = 1;
  bool counted = cx_faults() > faults;
  if (!counted || !cx_pagemap_read((uintptr_t)probe, 1) || !cx_page_is_written(*bits)) {
    cx_state()->pagemap = NULL;
    return cx_must_fork(counted ? "/proc/self/pagemap does not show written pages"
                                : "getrusage does not count page faults",
                        0, cure);
  }
  struct found_range found = {0};
  struct cx_range range = {(uintptr_t)probe, (uintptr_t)probe + CX_PAGE};
  pagemap->can_skip = find_ranges(&range, &found, 1) == 1;
  return CX_OK;
}
