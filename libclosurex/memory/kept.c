/* The kernel writes the current CPU into the rseq area at any moment, and from Linux 7.0 kills a
 * task that changes it. So these bytes are not even stored back as they were read. */
#include "libclosurex/memory/kept.h"
#include "libclosurex/core/threads.h"

extern const char __start_closurex_keep[] __attribute__((weak, visibility("hidden")));
extern const char __stop_closurex_keep[] __attribute__((weak, visibility("hidden")));

enum { RSEQ_SIZE = 32, RSEQ_SECTION = 8 /* the offset of its pointer to a critical section */ };

static struct cx_range rseq_area(uintptr_t thread_pointer) {
  if (!cx_state()->has_rseq) return (struct cx_range){0};
  uintptr_t start = thread_pointer + cx_state()->rseq_offset;
  return (struct cx_range){start, start + CX_MAX(cx_state()->rseq_size, (unsigned)RSEQ_SIZE)};
}

static void take_if_first(struct cx_range *first, struct cx_range kept, struct cx_range range) {
  struct cx_range part = cx_intersect(kept, range);
  if (part.start < part.end && part.start < first->start) *first = part;
}

/* The first kept part of `range`; if there is none, an empty one at its end. */
static struct cx_range first_kept(struct cx_range range) {
  uintptr_t id = (uintptr_t)cx_state()->thread_id;
  struct cx_range first = {range.end, range.end},
                  all[] = {{id, id + sizeof(pid_t)},
                           rseq_area(cx_state()->thread_pointer),
                           {(uintptr_t)__start_closurex_keep, (uintptr_t)__stop_closurex_keep}};
  for (size_t i = 0; i < CX_COUNT(all); i++) take_if_first(&first, all[i], range);
  CX_EACH_THREAD(thread) take_if_first(&first, rseq_area(thread->pointer), range);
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

static void leave_section(uintptr_t thread_pointer) {
  uintptr_t area = rseq_area(thread_pointer).start;
  if (area) *(volatile uint64_t *)(area + RSEQ_SECTION) = 0;
}

void cx_kept_mend(void) {
  *cx_state()->thread_id = cx_state()->shared->main_thread;
  leave_section(cx_state()->thread_pointer);
  CX_EACH_THREAD(thread) leave_section(thread->pointer);
}
