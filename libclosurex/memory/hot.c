/* The hot set. A page joins it when a scan finds it written, and stays writable from then on, so
 * later runs change it without a fault. */
#include "libclosurex/memory/hot.h"
#include "libclosurex/core/remote.h"
#include "libclosurex/memory/kept.h"
#include "libclosurex/memory/store.h"

#pragma GCC visibility push(hidden)
extern const char __ehdr_start[] __attribute__((weak));
#pragma GCC visibility pop
extern const char _end[] __attribute__((weak));
extern void __asan_init(void) __attribute__((weak));

enum {
  /* Checking an unchanged page costs about 1/40 of the fault and scan that would bring it back.
   * A small set is cheap either way, so its pages get longer to prove their use. */
  SMALL_SET = 256,
  BURST = 2048, /* pages; a set this large no longer fits the CPU's cache */
  SHORT_PATIENCE = 4,
  PATIENCE = 32,
  LONG_PATIENCE = 1024,
  TOLERATED_IDLE_PAGES = 64,
};

struct cx_hot {
  struct cx_page *pages; /* in address order */
  size_t count, capacity;
  size_t waiting; /* added, but their clean contents have yet to be asked for */
  bool changed;
};

struct cx_outcome cx_hot_prepare(void) {
  struct cx_hot *hot = CX_CREATE(hot);
  if (!hot) return cx_need_memory(false);
  hot->capacity = cx_store_capacity();
  hot->pages = cx_allocate(hot->capacity * sizeof *hot->pages, false);
  return cx_need_memory(hot->pages);
}

static size_t position(const struct cx_hot *hot, uintptr_t address) {
  size_t low = 0, high = hot->count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (hot->pages[middle].address < address)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

size_t cx_hot_count_in(struct cx_range range) {
  return position(cx_state()->hot, range.end) - position(cx_state()->hot, range.start);
}

void cx_hot_unshare(struct cx_range range) {
  const struct cx_hot *hot = cx_state()->hot;
  for (size_t i = position(hot, range.start), end = position(hot, range.end); i < end; i++) {
    volatile char *byte = (volatile char *)hot->pages[i].address;
    *byte = *byte;
  }
}

bool cx_hot_holds(uintptr_t address) {
  const struct cx_hot *hot = cx_state()->hot;
  size_t at = position(hot, address);
  return at < hot->count && hot->pages[at].address == address;
}

/* After one run that writes a great many pages, a new runner is cheaper than looking after them.
 * That is not so if the next runs write them too. */
static bool expects_burst(void) {
  struct cx_shared *shared = cx_state()->shared;
  bool expected = shared->counters.restores < shared->burst_expected_until;
  shared->burst_expected_until = shared->counters.restores + 2;
  return expected;
}

/* Marks a page whose clean contents we do not have yet. */
#define UNKNOWN ((char *)1)

bool cx_hot_add(uintptr_t address) {
  struct cx_hot *hot = cx_state()->hot;
  if (hot->count == hot->capacity || (hot->waiting == BURST && !expects_burst()))
    return cx_retire(cx_must_replace(CX_CAUSE_DIRTY_PAGES));
  size_t at = position(hot, address);
  for (size_t i = hot->count++; i > at; i--) hot->pages[i] = hot->pages[i - 1];
  hot->pages[at] = (struct cx_page){.address = address, .clean = UNKNOWN};
  hot->waiting++;
  return true;
}

bool cx_hot_add_used(struct cx_range range) {
  struct cx_shared *shared = cx_state()->shared;
  shared->mailbox_range = range;
  while (shared->mailbox_range.start < range.end) {
    if (!cx_ask_keeper(CX_ASK_USED_PAGES)) return cx_retire(cx_must_replace(CX_CAUSE_DIRTY_PAGES));
    for (size_t i = 0; i < shared->mailbox_count; i++)
      if (!cx_hot_holds(shared->mailbox[i].address) && !cx_hot_add(shared->mailbox[i].address))
        return false;
  }
  return true;
}

static bool fetch_clean_pages(struct cx_hot *hot) {
  struct cx_shared *shared = cx_state()->shared;
  for (size_t next = 0; hot->waiting;) {
    size_t first = next, count = 0;
    for (; next < hot->count && count < CX_MAILBOX; next++)
      if (hot->pages[next].clean == UNKNOWN) shared->mailbox[count++] = hot->pages[next];
    shared->mailbox_count = count;
    if (!cx_ask_keeper(CX_ASK_CLEAN_PAGES)) return false;
    for (size_t i = 0; i < count; i++)
      if (!cx_store_reach(shared->mailbox[i].clean)) return false;
    hot->waiting -= count;
    for (count = 0; first < next; first++)
      if (hot->pages[first].clean == UNKNOWN) hot->pages[first] = shared->mailbox[count++];
    hot->changed = true;
  }
  return true;
}

static void publish(struct cx_hot *hot) {
  struct cx_counters *counters = &cx_state()->shared->counters;
  /* A position-independent executable is linked at 0; the field is the ELF header's e_type. */
  uintptr_t base = (uintptr_t)__ehdr_start, bias = base && __ehdr_start[16] == 3 ? base : 0;
  uint32_t count = 0;
  for (size_t i = position(hot, base);
       i < hot->count && count < CX_COUNT(counters->program_pages) &&
       hot->pages[i].address < (uintptr_t)_end;
       i++)
    counters->program_pages[count++] = hot->pages[i].address - bias;
  counters->program_page_count = count;
  counters->hot_pages = hot->count;
  hot->changed = false;
}

static void drop(struct cx_range *range) {
  if (range->start < range->end) cx_sys(madvise, range->start, cx_size(*range), MADV_DONTNEED);
}

/* Lets idle pages go cold. One that the keeper had changed cannot, except by a new runner. */
static struct cx_outcome cool(struct cx_hot *hot, unsigned patience) {
  struct cx_range dropping = {0};
  size_t count = 0, stuck = 0, wasted_checks = 0;
  for (size_t i = 0; i < hot->count; i++) {
    struct cx_page page = hot->pages[i];
    if (page.idle < patience || !page.droppable) {
      stuck += page.idle >= patience;
      wasted_checks += page.idle >= patience ? page.idle : 0;
      hot->pages[count++] = page;
      continue;
    }
    if (page.address != dropping.end) {
      drop(&dropping);
      dropping.start = page.address;
    }
    dropping.end = page.address + CX_PAGE;
  }
  drop(&dropping);
  hot->changed |= count != hot->count;
  hot->count = count;
  /* A new runner has to fault its pages in and find them again, which costs several forks. One
   * that is no fork costs a start-up too. */
  int64_t cost = cx_replacement_cost() + (cx_state()->is_personal ? cx_state()->carried_micros : 0);
  return stuck <= TOLERATED_IDLE_PAGES || (int64_t)wasted_checks / 10 < 8 * cost
             ? CX_OK
             : cx_must_replace(CX_CAUSE_IDLE_PAGES);
}

/* The CPU reads ahead by itself, but not into another page. */
static void prefetch(const struct cx_page *page) {
  enum { LINE = 64, AHEAD = 4 * LINE };
  for (size_t at = 0; at < AHEAD; at += LINE) {
    __builtin_prefetch((const char *)page->address + at);
    if (page->clean) __builtin_prefetch(page->clean + at);
  }
}

struct cx_outcome cx_hot_restore(void) {
  struct cx_state *state = cx_state();
  struct cx_hot *hot = state->hot;
  cx_kept_mend();
  if (!fetch_clean_pages(hot)) return cx_must_replace(CX_CAUSE_DIRTY_PAGES);
  for (struct cx_page *page = hot->pages; page < hot->pages + hot->count; page++) {
    if (page + 1 < hot->pages + hot->count) prefetch(page + 1);
    if (page->kept ? cx_reset_around_kept(page->address, page->clean)
                   : cx_reset_page((void *)page->address, page->clean, state->has_wide_vectors)) {
      if (page->is_code) cx_publish_code(page->address, CX_PAGE);
      page->idle = 0;
      state->run.pages_changed++;
    } else if (page->idle < UINT16_MAX) {
      page->idle++;
    }
  }
  /* A scan of ASan's shadow costs as much as checking thousands of pages. */
  size_t small_set = __asan_init ? BURST : SMALL_SET;
  unsigned patience = hot->count > BURST       ? SHORT_PATIENCE
                      : hot->count > small_set ? PATIENCE
                                               : LONG_PATIENCE;
  if (state->shared->counters.restores % (patience / 4) == 0 && cx_uses(CX_HOT_COOLING))
    CX_TRY(cool(hot, patience));
  if (hot->changed) publish(hot);
  return CX_OK;
}
