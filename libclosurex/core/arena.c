/* Each mapping, each page table and each written page of ours adds to the cost of a new runner. So
 * what every runner uses lies together, in few mappings under one page table:
 *
 *   room, gate stack | shared pool | signal stack, own stack, state, small parts, large parts ...
 *
 * Large shared parts get mappings of their own, in the arena's upper half. */
#include "libclosurex/core/arena.h"

/* Addresses only: just what is allocated gets mapped. */
#define ARENA_SIZE CX_GIB
#ifdef CX_PLACE_UNDER_MSAN /* which has 64 GiB for both */
#define PARKING_SIZE (63 * CX_GIB)
#else
#define PARKING_SIZE (64 * CX_GIB)
#endif
#define DISTANCE CX_MIN(512 * CX_GIB, CX_USER_END / 4) /* some kernels have just 39 bits */
#define GATE_ROOM (128 * CX_MIB)
#define STACK_SIZE (128 * 1024UL)
#define POOL_SIZE (64 * 1024UL)
#define SMALL_PARTS_SIZE (4 * CX_PAGE)
#define SMALL 512

/* What is still unused. */
struct cx_allocator {
  struct cx_range pool, shared, small, large;
  pid_t pool_owner;
  size_t mapped; /* beyond the stacks and the pool */
  struct cx_range lent;
};

static bool map_at(uintptr_t address, size_t size, int flags) {
  flags |= MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  long result = cx_sys(mmap, address, size, CX_READ_WRITE, flags, -1, 0);
  if (!cx_failed(result) && (uintptr_t)result != address) cx_sys(munmap, result, size);
  if ((uintptr_t)result != address) return false;
  cx_sys(madvise, address, size, MADV_NOHUGEPAGE);
  return true;
}

/* Takes from the front of a range that is already mapped. */
static void *take(struct cx_range *unused, size_t size) {
  uintptr_t start = unused->start;
  size = (size + 63) & ~63UL;
  if (size > cx_size(*unused)) return NULL;
  unused->start += size;
  return (void *)start;
}

static void *map_from(struct cx_range *unused, size_t size, int flags) {
  size = cx_page_up(size);
  if (size > cx_size(*unused) || !map_at(unused->start, size, flags)) return NULL;
  cx_state()->allocator->mapped += size;
  return take(unused, size);
}

void *cx_allocate(size_t size, bool shared) {
  struct cx_allocator *unused = cx_state()->allocator;
  void *part = NULL;
  /* Each child of the origin would get the same part of the pool, as the last one left it. */
  if (shared && size % CX_PAGE && cx_sys(getpid) == unused->pool_owner)
    part = take(&unused->pool, size);
  if (shared) return part ? part : map_from(&unused->shared, size, MAP_SHARED);
  if (size >= SMALL) return map_from(&unused->large, size, MAP_PRIVATE);
  if (cx_size(unused->small) < SMALL) {
    uintptr_t more = (uintptr_t)map_from(&unused->large, SMALL_PARTS_SIZE, MAP_PRIVATE);
    if (more) unused->small = (struct cx_range){more, more + SMALL_PARTS_SIZE};
  }
  return take(&unused->small, size);
}

void *cx_allocate_window(size_t size) {
  char *start = cx_allocate(size, true);
  if (start && cx_sys(munmap, start + CX_PAGE, size - CX_PAGE) == 0)
    cx_state()->allocator->mapped -= size - CX_PAGE;
  return start;
}

bool cx_widen_window(struct cx_range *window, uintptr_t end) {
  if (end <= window->end) return true;
  if (cx_failed(cx_sys(mremap, window->start, cx_size(*window), end - window->start, 0)))
    return false;
  cx_state()->allocator->mapped += end - window->end;
  window->end = end;
  return true;
}

size_t cx_arena_size(void) { return cx_state()->allocator->mapped + 2 * STACK_SIZE; }

void cx_lend_to_program(const void *memory, size_t size) {
  uintptr_t start = (uintptr_t)memory;
  cx_state()->allocator->lent = (struct cx_range){cx_page_down(start), cx_page_up(start + size)};
}

static void unmap_from(uintptr_t start) {
  struct cx_range lent = cx_state()->allocator->lent;
  if (lent.start > start) cx_sys(munmap, start, lent.start - start);
  start = CX_MAX(start, lent.end);
  cx_sys(munmap, start, cx_state()->parking.end - start);
}

/* The gate's stack ends at the pool, and the other two lie after it. */
void cx_shed(void) {
  struct cx_state *state = cx_state();
  struct cx_range stacks = {state->signal_stack.start, cx_page_down((uintptr_t)state)};
  bool is_in_hook = state->run.is_under_way;
  cx_sys(munmap, stacks.start, cx_size(stacks));
  if (!is_in_hook) cx_sys(munmap, (char *)state->gate.stack - STACK_SIZE, STACK_SIZE);
  if (!is_in_hook) state->gate.is_open = false;
  unmap_from(is_in_hook ? stacks.end + SMALL_PARTS_SIZE : state->arena.start + ARENA_SIZE / 2);
  cx_zero(state->gate.clients, sizeof state->gate.clients);
}

static bool is_free(uintptr_t start, size_t size) {
  long probe = cx_sys(mmap, start, size, PROT_NONE, CX_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (cx_failed(probe)) return probe == -ENOMEM; /* an address-space limit: we cannot tell */
  cx_sys(munmap, probe, size);
  return (uintptr_t)probe == start;
}

/* Looks for room at some distance from where mmap puts things. */
static uintptr_t place_arena(void) {
#ifdef CX_PLACE_UNDER_MSAN
  extern void __msan_init(void) __attribute__((weak));
  if (__msan_init) return CX_PLACE_UNDER_MSAN;
#endif
  long near = cx_sys(mmap, NULL, CX_PAGE, PROT_NONE, CX_ANONYMOUS, -1, 0);
  if (cx_failed(near)) return 0;
  cx_sys(munmap, near, CX_PAGE);
  /* The last ones get past the 4 TiB that newer sanitizers reserve right there. */
  static const long steps[] = {-1, -2, -3, 1, 2, 3, -10, -11, -12};
  for (size_t i = 0; i < CX_COUNT(steps); i++) {
    uintptr_t start = (near + steps[i] * DISTANCE) & ~(CX_GIB - 1);
    if (is_free(start, ARENA_SIZE + PARKING_SIZE)) return start;
  }
  return 0;
}

struct cx_state *cx_arena_create(void) {
  uintptr_t start = place_arena(), pool = start + GATE_ROOM + STACK_SIZE, stacks = pool + POOL_SIZE;
  uintptr_t large = stacks + 2 * STACK_SIZE + SMALL_PARTS_SIZE, half = start + ARENA_SIZE / 2;
  /* A signal that arrives inside a hook runs its handler on the gate's stack, so that one grows as
   * the program's own does. */
  if (!start || !map_at(pool - STACK_SIZE, STACK_SIZE, MAP_PRIVATE | MAP_GROWSDOWN) ||
      !map_at(pool, POOL_SIZE, MAP_SHARED) || !map_at(stacks, large - stacks, MAP_PRIVATE))
    return NULL;
  /* The top of our own stack shares a page with the state. */
  uintptr_t place = stacks + 2 * STACK_SIZE + CX_PAGE / 2;
  struct cx_state *state = (struct cx_state *)place;
  state->arena = (struct cx_range){start, start + ARENA_SIZE};
  state->parking = (struct cx_range){state->arena.end, state->arena.end + PARKING_SIZE};
  state->gate.stack = (void *)pool;
  state->gate.page_size = CX_PAGE;
  state->gate.user_end = CX_USER_END;
  state->signal_stack = (struct cx_range){stacks, stacks + STACK_SIZE};
  struct cx_range small = {place, large};
  take(&small, sizeof *state);
  state->allocator = take(&small, sizeof *state->allocator);
  *state->allocator = (struct cx_allocator){{pool, stacks},
                                            {half, state->arena.end},
                                            small,
                                            {large, half},
                                            .pool_owner = (pid_t)cx_sys(getpid)};
  return state;
}
