/* See room.h. */
#include "libclosurex/memory/room.h"
#include "libclosurex/core/arena.h"
#include "libclosurex/core/remote.h"
#include "libclosurex/memory/mappings.h"

#define STACK_ROOM (8 * CX_MIB) /* a stack grows with no call */

/* At least what the call would add to the process. */
static size_t growth(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  uintptr_t end = cx_state()->mappings->current_break;
  switch (call->number) {
  case SYS_brk: return arg[0] > end && !cx_noted(CX_NOTE_STRAY) ? arg[0] - end : 0;
  case SYS_mremap: return arg[2] > arg[1] ? arg[2] - arg[1] : 0;
  case SYS_mmap: return arg[3] & MAP_FIXED ? 0 : CX_MIN(arg[1], CX_USER_END);
  default: return 0;
  }
}

/* Whether the runner would be over a limit with `most` bytes more, but not without our memory and
 * with `least` more. */
static bool are_we_in_the_way(size_t least, size_t most) {
  enum { TOTAL = 0, DATA = 5 }; /* fields of statm */
  char text[128];
  const char *at = text;
  bool is_over = false;
  size_t ours = cx_arena_size() + 4 * CX_KEPT_UNDER_LIMIT;
  if (cx_noted(CX_NOTE_SHED) || cx_read_file(cx_runner_file("statm").text, text, sizeof text) <= 0)
    return false;
  for (int field = TOTAL; field <= DATA; field++) {
    size_t used = cx_parse(&at, 10) * CX_PAGE;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    if (field == TOTAL || field == DATA)
      cx_sys(prlimit64, cx_runner(), field == TOTAL ? RLIMIT_AS : RLIMIT_DATA, NULL, &limit);
    bool is_over_anyway = used + least > ours && used + least - ours > limit.rlim_cur;
    if (is_over_anyway && field == TOTAL) return false;
    is_over |= used + most > limit.rlim_cur && !is_over_anyway; /* not every mapping is data */
  }
  return is_over;
}

static bool is_limited(void) {
  return cx_state()->mappings->is_limited || cx_notes()->limits & CX_MEMORY_LIMITS;
}

bool cx_is_crowded_out(const struct cx_call *call) {
  return is_limited() && call->number != SYS_brk && growth(call) &&
         are_we_in_the_way(growth(call), growth(call));
}

bool cx_found_no_room(const struct cx_call *call, long result) {
  return call->number == SYS_brk ? call->arg[0] > (unsigned long)result : result == -ENOMEM;
}

static void shed(void) {
  if (cx_kept_threads()) { /* which may be on stacks of ours */
    cx_retire(cx_too_little_room());
    cx_exit_now(0);
  }
  cx_retire(cx_must_replace(CX_CAUSE_MEMORY_LIMIT));
  cx_note(CX_NOTE_SHED);
  cx_shed();
}

long cx_make_call_with_room(const struct cx_call *call) {
  if (!(call->effects & CX_MAPS)) {
    long result = cx_make_call(call);
    cx_mappings_heed_limits();
    if (are_we_in_the_way(0, STACK_ROOM)) shed();
    return result;
  }
  long result = cx_mappings_make_call(call);
  if (!cx_found_no_room(call, result) || !is_limited() ||
      !are_we_in_the_way(growth(call), CX_USER_END))
    return result;
  shed();
  return cx_make_call(call);
}

long cx_make_childs_call_with_room(const struct cx_call *call) {
  long result = cx_make_call(call);
  if (!cx_found_no_room(call, result)) return result;
  cx_state()->generation--; /* its hooks now take it for an orphan, and stay out of our memory */
  cx_shed();
  return cx_make_call(call);
}

struct cx_outcome cx_too_little_room(void) {
  return cx_must_fork("ClosureX's own memory leaves a run too little of its limit", 0,
                      "raise afl-fuzz's -m, or the program's own limit");
}
