/* The kernel writes the current CPU into the rseq area at any moment, and from Linux 7.0 kills a
 * task that changes it. So these bytes are not even stored back as they were read. */
#include "libclosurex/memory/kept.h"

extern const char __start_closurex_keep[] __attribute__((weak, visibility("hidden")));
extern const char __stop_closurex_keep[] __attribute__((weak, visibility("hidden")));
extern const ptrdiff_t __rseq_offset __attribute__((weak));
extern const unsigned __rseq_size __attribute__((weak));

enum { RSEQ_SIZE = 32, RSEQ_SECTION = 8 /* the offset of its pointer to a critical section */ };

static struct cx_range rseq_area(void) {
  if (!&__rseq_offset) return (struct cx_range){0};
  uintptr_t start = cx_state()->thread_pointer + __rseq_offset;
  return (struct cx_range){start, start + CX_MAX(__rseq_size, (unsigned)RSEQ_SIZE)};
}

/* The first kept part of `range`; if there is none, an empty one at its end. */
static struct cx_range first_kept(struct cx_range range) {
  uintptr_t id = (uintptr_t)cx_state()->thread_id;
  struct cx_range first = {range.end, range.end},
                  all[] = {{id, id + sizeof(pid_t)}, rseq_area(),
                           {(uintptr_t)__start_closurex_keep, (uintptr_t)__stop_closurex_keep}};
  for (size_t i = 0; i < CX_COUNT(all); i++) {
    struct cx_range part = cx_intersect(all[i], range);
    if (part.start < part.end && part.start < first.start) first = part;
  }
  return first;
}

bool cx_is_kept(struct cx_range range) { return cx_size(first_kept(range)); }

bool cx_reset_around_kept(uintptr_t page, const char *clean) {
  for (struct cx_range left = {page, page + CX_PAGE}; left.start < left.end;) {
    struct cx_range kept = first_kept(left);
    cx_copy((void *)left.start, clean + (left.start - page), kept.start - left.start);
    left.start = kept.end;
  }
  return true;
}

void cx_kept_mend(void) {
  *cx_state()->thread_id = cx_state()->shared->main_thread;
  if (rseq_area().start) *(volatile uint64_t *)(rseq_area().start + RSEQ_SECTION) = 0;
}
