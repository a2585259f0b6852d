// Operations on globals, the stack, the heap, the break and mappings, old and new.
#include "operations.h"

#include <malloc.h>

enum { GLOBAL_PAGES = 48, BLOCKS = 8, REGIONS = 6, OLD_REGIONS = 3, MAX_PAGES = 12 };
enum { READ_WRITE = PROT_READ | PROT_WRITE, PRIVATE = MAP_PRIVATE | MAP_ANONYMOUS };

static volatile char zeroed[GLOBAL_PAGES][PAGE], initialised[4][PAGE] = {"a", "b", "c", "d"};
static __thread volatile char thread_local[8];
static volatile char *break_page;

static struct block {
  volatile char *start;
  size_t size;
} blocks[BLOCKS];

static struct link {
  struct link *next;
  unsigned value;
} * chain;

static struct region {
  volatile char *start;
  long pages;
  int rights;
  int patched; // Made of several kernel mappings, which mremap may or may not take as one.
} regions[REGIONS];

// Only one byte in each page of a block is ever written or read; a large block has just a few.
static size_t stride(size_t at) { return at < 4 * PAGE ? PAGE : at; }

static void write_zeroed(unsigned a, unsigned b) { zeroed[a % GLOBAL_PAGES][0] += b | 1; }
static void write_initialised(unsigned a, unsigned b) { initialised[a % 4][0] += b | 1; }
static void write_thread_local(unsigned a, unsigned b) { thread_local[a % 8] += b | 1; }

static void use_stack(unsigned a, unsigned b) {
  volatile char frame[a * 1000 + 1];
  note(frame[0] = b);
}

static void allocate(unsigned a, unsigned b) {
  size_t size = (size_t)(b + 1) << (a / BLOCKS % 13);
  blocks[a % BLOCKS] = (struct block){calloc(1, size), size};
}

static void release(unsigned a, unsigned b) {
  free((void *)blocks[a % BLOCKS].start);
  blocks[a % BLOCKS] = (struct block){0};
}

static void reallocate(unsigned a, unsigned b) {
  struct block *block = &blocks[a % BLOCKS];
  size_t size = (size_t)(b + 1) << (a / BLOCKS % 13);
  block->start = realloc((void *)block->start, size);
  for (size_t at = 0; at < size; at += stride(at))
    if (at >= block->size) block->start[at] = b;
  block->size = size;
}

static void write_block(unsigned a, unsigned b) {
  struct block *block = &blocks[a % BLOCKS];
  for (size_t at = 0; at < block->size; at += stride(at)) block->start[at] += b;
}

static void trim_heap(unsigned a, unsigned b) {
#if !__has_feature(address_sanitizer)
  malloc_trim(a);
#endif
}

static void fill_heap(unsigned a, unsigned b) {
  for (unsigned i = 0; i <= a % 8; i++) {
    struct link *link = malloc(sizeof *link + b * 400);
    *link = (struct link){chain, a};
    chain = link;
  }
}

static void empty_heap(unsigned a, unsigned b) {
  for (struct link *link = chain; link && a-- % 32; link = chain) {
    chain = link->next;
    free(link);
  }
  if (b & 1) trim_heap(b, 0);
}

static void move_break(unsigned a, unsigned b) {
  break_page = (char *)sbrk((a % 8 + 2) * PAGE) + PAGE;
  note(*break_page);
  *break_page = b;
}

static void map(unsigned a, unsigned b) {
  long pages = b % MAX_PAGES + 1;
  int flags = PRIVATE | (b > 200 ? MAP_POPULATE : 0);
  char *start = (char *)CALL(mmap, NULL, pages * PAGE, READ_WRITE, flags, -1, 0L);
  regions[a % REGIONS] = (struct region){start, pages, READ_WRITE};
}

static void *page_of(struct region *region, unsigned choice) {
  return (char *)region->start + choice % region->pages * PAGE;
}

static void write_page(unsigned a, unsigned b) {
  struct region *region = &regions[a % REGIONS];
  if (region->pages && region->rights & PROT_WRITE) *(volatile char *)page_of(region, b) += a | 1;
}

static void unmap_tail(unsigned a, unsigned b) {
  struct region *region = &regions[a % REGIONS];
  if (!region->pages) return;
  long kept = b % region->pages;
  note(CALL(munmap, page_of(region, b), (region->pages - kept) * PAGE));
  region->pages = kept;
}

static void discard_page(unsigned a, unsigned b) {
  struct region *region = &regions[a % REGIONS];
  if (region->pages) note(CALL(madvise, page_of(region, b), (long)PAGE, MADV_DONTNEED));
}

static void map_over_page(unsigned a, unsigned b) {
  struct region *region = &regions[a % REGIONS];
  if (!region->pages) return;
  note(CALL(mmap, page_of(region, b), (long)PAGE, region->rights, PRIVATE | MAP_FIXED, -1, 0L) < 0);
  region->patched = 1;
}

static void protect(unsigned a, unsigned b) {
  struct region *region = &regions[a % REGIONS];
  region->rights = (int[]){PROT_NONE, PROT_READ, READ_WRITE}[b % 3];
  if (region->pages)
    note(CALL(mprotect, (void *)region->start, region->pages * PAGE, region->rights));
}

static void remap(unsigned a, unsigned b) {
  struct region *region = &regions[a % REGIONS];
  long pages = b % MAX_PAGES + 1;
  if (!region->pages || region->patched) return;
  region->start = (char *)CALL(mremap, (void *)region->start, region->pages * PAGE, pages * PAGE,
                               MREMAP_MAYMOVE);
  region->pages = pages;
  region->patched = 1;
}

const struct operation memory_operations[] = {
    OPERATION(write_zeroed, 80, BEFORE_MAIN),
    OPERATION(write_initialised, 30, BEFORE_MAIN),
    OPERATION(write_thread_local, 20, BEFORE_MAIN),
    OPERATION(use_stack, 20, BEFORE_MAIN),
    OPERATION(allocate, 80, BEFORE_MAIN),
    OPERATION(release, 60, BEFORE_MAIN),
    OPERATION(reallocate, 40, BEFORE_MAIN),
    OPERATION(write_block, 80, BEFORE_MAIN),
    OPERATION(trim_heap, 10, BEFORE_MAIN),
    OPERATION(fill_heap, 40, BEFORE_MAIN),
    OPERATION(empty_heap, 40, BEFORE_MAIN),
    OPERATION(move_break, 10, BEFORE_MAIN),
    OPERATION(map, 50, BEFORE_MAIN),
    OPERATION(write_page, 100, BEFORE_MAIN),
    OPERATION(unmap_tail, 25, BEFORE_MAIN),
    OPERATION(discard_page, 25, BEFORE_MAIN),
    OPERATION(map_over_page, 25, BEFORE_MAIN),
    OPERATION(protect, 4, BEFORE_MAIN),
    OPERATION(remap, 10, BEFORE_MAIN),
    {0},
};

void prepare_memory(void) {
  for (unsigned i = 0; i < OLD_REGIONS; i++) map(i, MAX_PAGES - 1);
  for (unsigned i = 0; i < MAX_PAGES; i++) write_page(i % OLD_REGIONS, i);
}

void observe_memory(void) {
  for (int i = 0; i < GLOBAL_PAGES; i++) note(zeroed[i][0]);
  for (int i = 0; i < 8; i++) note(initialised[i % 4][0] + thread_local[i]);
  note(break_page ? *break_page : -1);
  for (struct block *block = blocks; block < blocks + BLOCKS; block++)
    for (size_t at = 0; at < block->size; at += stride(at)) note(block->start[at]);
  for (struct link *link = chain; link; link = link->next) note(link->value);
  for (struct region *region = regions; region < regions + REGIONS; region++)
    for (long i = 0; i < region->pages && region->rights; i++) note(region->start[i * PAGE]);
}
