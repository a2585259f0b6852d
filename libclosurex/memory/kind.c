/* Memory as a kind of state: the mappings first, then the contents of written pages. */
#include "libclosurex/memory/blocks.h"
#include "libclosurex/memory/check.h"
#include "libclosurex/memory/hot.h"
#include "libclosurex/memory/keys.h"
#include "libclosurex/memory/mappings.h"
#include "libclosurex/memory/scan.h"
#include "libclosurex/memory/store.h"

static struct cx_verdict on_call(const struct cx_call *call) {
  long result = 0;
  if (!call->reported && cx_mappings_serve(call, &result)) return cx_answer(result);
  if (call->caller != CX_DESCENDANT || cx_notes()->shares_memory) cx_mappings_note(call);
  return CX_PASSED;
}

static struct cx_outcome save(void) {
  CX_TRY(cx_regions_read());
  cx_regions_freeze();
  CX_TRY(cx_pagemap_prepare());
  CX_TRY(cx_hot_prepare());
  CX_TRY(cx_scan_prepare());
  CX_TRY(cx_keys_prepare());
  CX_TRY(cx_blocks_prepare());
  CX_TRY(cx_mappings_prepare());
  return cx_store_prepare();
}

static void new_runner(void) {
  cx_pagemap_forked();
  cx_regions_thaw();
}

static int64_t faults_in(const struct rusage *usage) { return usage->ru_minflt + usage->ru_majflt; }

/* The fault for a page that the keeper writes is the keeper's. */
static bool keeper_wrote_cold_page(void) {
  struct cx_range poked = cx_notes()->poked;
  return poked.end && cx_hot_count_in(poked) != cx_size(poked) / CX_PAGE;
}

static struct cx_outcome restore(void) {
  struct cx_state *state = cx_state();
  const struct cx_usage *before = &state->shared->usage;
  cx_sys(getrusage, RUSAGE_THREAD, &state->run.usage);
  int64_t faults = faults_in(&state->run.usage) - faults_in(&before->thread);
  if (!before->used || cx_noted(CX_NOTE_SCAN) || keeper_wrote_cold_page() ||
      !cx_uses(CX_FAULT_COUNTING))
    faults = CX_UNCOUNTED;
  CX_TRY(cx_mappings_restore(faults));
  if (cx_noted(CX_NOTE_STRAY) && faults) faults = CX_UNCOUNTED;
  int64_t unexplained = faults == CX_UNCOUNTED ? faults : faults - state->run.explained_faults;
  cx_blocks_note_scan(unexplained > 0);
  if (unexplained > 0) CX_TRY(cx_scan(unexplained));
  CX_TRY(cx_hot_restore());
  /* Our own faults must not count as the next run's. */
  if (unexplained > 0 || cx_noted(CX_NOTE_STRAY))
    cx_sys(getrusage, RUSAGE_THREAD, &state->run.usage);
  return CX_OK;
}

static void check_break(void) {
  if ((uintptr_t)cx_sys(brk, 0) != cx_state()->mappings->old_break) cx_differs("the break");
}

const struct cx_kind cx_memory_kind = {CX_MAPS,       CX_MAPS,     on_call,
                                       save,          new_runner,  restore,
                                       cx_store_tidy, check_break, cx_memory_compare};
