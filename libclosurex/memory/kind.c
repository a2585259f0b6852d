/* Memory as a kind of state: the mappings first, then the contents of written pages. */
#include "libclosurex/core/threads.h"
#include "libclosurex/memory/blocks.h"
#include "libclosurex/memory/check.h"
#include "libclosurex/memory/hot.h"
#include "libclosurex/memory/kept.h"
#include "libclosurex/memory/keys.h"
#include "libclosurex/memory/mappings.h"
#include "libclosurex/memory/room.h"
#include "libclosurex/memory/scan.h"
#include "libclosurex/memory/store.h"

/* A limit holds only when the stack grows, and an earlier run may have grown it. */
static long limit_stack(const struct cx_call *call) {
  long result = cx_make_call(call);
  uintptr_t in_use = cx_page_down((uintptr_t)cx_state()->gate.program_stack) - CX_PAGE;
  const struct cx_region *stack = cx_region_around((struct cx_range){in_use, in_use + 1});
  rlim_t limit = cx_limit(RLIMIT_STACK);
  if (result < 0 || !stack || !stack->stack || limit >= cx_size(stack->range)) return result;
  uintptr_t floor = CX_MIN(CX_MIN(cx_page_up(stack->range.end - limit), in_use),
                           cx_state()->regions->stack_start);
  if (floor > stack->range.start) cx_sys(munmap, stack->range.start, floor - stack->range.start);
  cx_note(CX_NOTE_SCAN);
  return result;
}

static struct cx_verdict on_call(const struct cx_call *call) {
  bool is_ours = call->caller != CX_DESCENDANT;
  unsigned resource = call->arg[call->number == SYS_prlimit64];
  if (!(call->effects & CX_MAPS) && !call->reported && resource == RLIMIT_STACK &&
      cx_notes()->limits)
    return cx_answer(limit_stack(call));
  if (!(call->effects & CX_MAPS))
    return !call->reported && (resource == RLIMIT_AS || resource == RLIMIT_DATA) &&
                   cx_notes()->limits
               ? cx_answer(cx_make_call_with_room(call))
               : CX_PASSED;
  if (is_ours && !call->reported) return cx_answer(cx_make_call_with_room(call));
  if (!call->reported && !cx_notes()->shares_memory)
    return cx_answer(cx_make_childs_call_with_room(call));
  if (is_ours && cx_is_crowded_out(call)) return CX_REFUSED;
  if (is_ours || cx_notes()->shares_memory) cx_mappings_note(call);
  return CX_PASSED;
}

static struct cx_outcome save(void) {
  CX_TRY(cx_regions_read());
  cx_regions_freeze();
  CX_TRY(cx_pagemap_prepare());
  CX_TRY(cx_store_prepare());
  CX_TRY(cx_hot_prepare());
  CX_TRY(cx_scan_prepare());
  CX_TRY(cx_keys_prepare());
  CX_TRY(cx_blocks_prepare());
  return cx_mappings_prepare();
}

/* The kernel may write an rseq area in the middle of a restore, which must not be its first write.
 */
static void new_runner(void) {
  cx_regions_thaw();
  if (cx_kept_threads()) cx_kept_mend();
}

static int64_t faults_in(const struct rusage *usage) { return usage->ru_minflt + usage->ru_majflt; }

/* The fault for a page that the keeper writes is the keeper's. */
static bool keeper_wrote_cold_page(void) {
  struct cx_range poked = cx_notes()->poked;
  return poked.end && cx_hot_count_in(poked) != cx_size(poked) / CX_PAGE;
}

/* The next run's CPU time counts from the last reading. Until some run asks for it, that may be
 * older by as much as a forked run's start would have cost. */
static void read_usage(struct cx_state *state) {
  enum { TOLERATED_MICROS = 200, BETWEEN_RUNS = 5 };
  struct cx_usage *before = &state->shared->usage;
  before->stale_micros += cx_micros() - state->run.began + BETWEEN_RUNS;
  state->run.is_usage_due =
      !before->used || before->is_asked_for || before->stale_micros > TOLERATED_MICROS;
  if (state->run.is_usage_due) before->stale_micros = 0;
  if (state->run.is_usage_due || !state->run.had_no_fault)
    cx_sys(getrusage, RUSAGE_SELF, &state->run.usage);
  state->run.had_no_fault = false;
}

static struct cx_outcome restore(void) {
  struct cx_state *state = cx_state();
  const struct cx_usage *before = &state->shared->usage;
  read_usage(state);
  int64_t faults = faults_in(&state->run.usage) - faults_in(&before->process);
  if (!before->used || cx_noted(CX_NOTE_SCAN) || keeper_wrote_cold_page() ||
      !cx_uses(CX_FAULT_COUNTING))
    faults = CX_UNCOUNTED;
  CX_TRY(cx_mappings_restore(faults));
  if (cx_noted(CX_NOTE_STRAY) && faults) faults = CX_UNCOUNTED;
  int64_t unexplained = faults == CX_UNCOUNTED ? faults : faults - state->run.explained_faults;
  if (unexplained > 0) CX_TRY(cx_scan(unexplained));
  CX_TRY(cx_hot_restore());
  state->shared->usage.spare_kb = cx_blocks_cached_kb();
  /* Our own faults must not count as the next run's. */
  if (unexplained > 0 || cx_noted(CX_NOTE_STRAY)) cx_sys(getrusage, RUSAGE_SELF, &state->run.usage);
  return CX_OK;
}

static void recover(void) {
  cx_store_tidy();
  cx_scan_share_swapped();
}

static void check_break(void) {
  if ((uintptr_t)cx_sys(brk, 0) != cx_state()->mappings->old_break) cx_differs("the break");
}

const struct cx_kind cx_memory_kind = {CX_MAPS | CX_SETS_ATTRIBUTE,
                                       CX_MAPS,
                                       on_call,
                                       save,
                                       new_runner,
                                       .restore = restore,
                                       .recover = recover,
                                       .check_self = check_break,
                                       .check = cx_memory_compare};
