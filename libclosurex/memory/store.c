/* The keeper's clean copies of pages. Each is made once, and serves every later runner. */
#include "libclosurex/memory/store.h"
#include "libclosurex/core/arena.h"
#include "libclosurex/memory/kept.h"
#include "libclosurex/memory/pagemap.h"
#include "libclosurex/memory/regions.h"

#define MOST_BYTES (128 * CX_MIB)

struct cx_store {
  struct cx_range copies; /* as far as this process has mapped them */
  size_t count, capacity;
  struct cx_page *index; /* open addressing, twice the capacity */
};

struct cx_outcome cx_store_prepare(void) {
  struct cx_store *store = CX_CREATE(store);
  if (!store) return cx_need_memory(false);
  rlim_t room = CX_MIN(cx_limit(RLIMIT_AS), cx_limit(RLIMIT_DATA));
  store->capacity = CX_MIN(room / 32, MOST_BYTES) / CX_PAGE;
  uintptr_t copies = (uintptr_t)cx_allocate_window(store->capacity * CX_PAGE);
  store->copies = (struct cx_range){copies, copies + CX_PAGE};
  store->index = cx_allocate(2 * store->capacity * sizeof *store->index, false);
  return cx_need_memory(store->capacity && copies && store->index);
}

size_t cx_store_capacity(void) { return cx_state()->store->capacity; }

void cx_store_tidy(void) {
  struct cx_store *store = cx_state()->store;
  if (store->count < store->capacity / 2) return;
  cx_sys(madvise, store->copies.start, cx_size(store->copies), MADV_REMOVE);
  cx_zero(store->index, 2 * store->capacity * sizeof *store->index);
  store->count = 0;
}

bool cx_store_reach(const char *clean) {
  const size_t step = 16 * CX_PAGE;
  struct cx_store *store = cx_state()->store;
  uintptr_t end = store->copies.start + store->capacity * CX_PAGE;
  return (uintptr_t)clean < store->copies.end ||
         cx_widen_window(&store->copies, CX_MIN((uintptr_t)clean + step, end));
}

static struct cx_page *entry_for(const struct cx_store *store, uintptr_t address) {
  /* Neighbouring pages get neighbouring entries, so that the index touches few pages itself. */
  size_t size = 2 * store->capacity, at = address / CX_PAGE % size;
  while (store->index[at].address && store->index[at].address != address) at = (at + 1) % size;
  return &store->index[at];
}

static bool fill_in(struct cx_store *store, struct cx_page *page) {
  uintptr_t address = page->address;
  struct cx_page *entry = entry_for(store, address);
  if (entry->address) {
    *page = *entry;
    return true;
  }
  const struct cx_region *region = cx_region_around((struct cx_range){address, address + CX_PAGE});
  const uint64_t *bits = cx_pagemap_read(address, 1);
  if (!region || !bits) return false;
  bool untouched = !(*bits & (CX_PAGE_PRESENT | CX_PAGE_SWAPPED)) || *bits & CX_PAGE_FILE;
  bool kept = cx_is_kept((struct cx_range){address, address + CX_PAGE});
  *page = (struct cx_page){.address = address,
                           .droppable = untouched && !kept,
                           .kept = kept,
                           .is_code = region->rights & PROT_EXEC};
  if (page->droppable && region->anonymous) return true;
  if (store->count == store->capacity) return false;
  /* We could not survive reading a guard page, which Linux 6.13 does not mark as one. */
  if (*bits & CX_PAGE_SWAPPED && cx_sys(madvise, address, CX_PAGE, CX_POPULATE_READ) == -EFAULT)
    return false;
  page->clean = (char *)store->copies.start + store->count * CX_PAGE;
  if (!cx_store_reach(page->clean)) return false;
  store->count++;
  cx_copy(page->clean, (const void *)address, CX_PAGE);
  *entry = *page;
  return true;
}

bool cx_store_answer(void) {
  struct cx_shared *shared = cx_state()->shared;
  for (size_t i = 0; i < CX_MIN(shared->mailbox_count, (size_t)CX_MAILBOX); i++)
    if (!fill_in(cx_state()->store, &shared->mailbox[i])) return false;
  return true;
}

static bool list(uintptr_t address, uint64_t bits, void *context) {
  struct cx_shared *shared = context;
  (void)bits;
  shared->mailbox[shared->mailbox_count++].address = address;
  return shared->mailbox_count < CX_MAILBOX;
}

bool cx_store_list_used(void) {
  struct cx_shared *shared = cx_state()->shared;
  struct cx_range *range = &shared->mailbox_range;
  shared->mailbox_count = 0;
  if (cx_size(*range) > CX_GIB) return false;
  bool finished = cx_pagemap_each(*range, list, shared);
  if (!finished && shared->mailbox_count < CX_MAILBOX) return false;
  range->start = finished ? range->end : shared->mailbox[CX_MAILBOX - 1].address + CX_PAGE;
  return true;
}
