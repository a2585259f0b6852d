/* A run from start to end, and the restore after it. */
#include "libclosurex/blocks.h"
#include "libclosurex/check.h"
#include "libclosurex/cputime.h"
#include "libclosurex/fds.h"
#include "libclosurex/hooks.h"
#include "libclosurex/hot.h"
#include "libclosurex/keeper.h"
#include "libclosurex/mappings.h"
#include "libclosurex/process.h"
#include "libclosurex/scan.h"
#include "libclosurex/sealed/sealed.h"
#include "libclosurex/signals.h"
#include "libclosurex/startup.h"
#include "libclosurex/tasks.h"

bool cx_origin_prepare(struct cx_obstacle *obstacle) {
  if (!cx_fds_note_origin(obstacle)) return false;
  cx_hooks_install();
  return true;
}

/* An orphan knows that it is not the runner by the note of a child or else by the generation. So
 * the generation changes before the notes go, and is read after them. */
void cx_next_generation(void) {
  struct cx_shared *shared = cx_state()->shared;
  shared->generation++;
  atomic_thread_fence(memory_order_release);
  shared->notes = (struct cx_notes){0};
}

int cx_enter_run(void) {
  struct cx_state *state = cx_state();
  state->explained_faults = 0;
  state->pages_changed = 0;
  state->running = state->gate_open = true;
  return cx_enter_program(state->frame, &state->way_back);
}

int cx_run(void) {
  cx_sealed_disarm();
  cx_state()->is_sealed = false;
  return cx_enter_run();
}

void cx_end_run(int result) {
  struct cx_state *state = cx_state();
  state->last_mask = cx_set_mask(~0UL);
  state->running = state->gate_open = false;
  cx_leave_program(result, state->way_back);
}

bool cx_in_run(void) {
  const struct cx_state *state = cx_state();
  if (!state || !state->running) return false;
  uint32_t noted = cx_notes()->flags;
  atomic_thread_fence(memory_order_acquire);
  if (state->generation != state->shared->generation || noted & CX_NOTE_SPOILED) return false;
  return !(noted & (CX_NOTE_THREAD | CX_NOTE_CHILD)) || cx_sys(gettid) == state->pid;
}

void cx_exit(int status) {
  struct cx_state *state = cx_state();
  if (state && state->tracing) cx_startup_stop("exit");
  if (!cx_in_run()) cx_exit_now(status);
  /* A signal handler that interrupted a hook has left our records half written. */
  if (!state->gate_open) cx_spoil(CX_CAUSE_INTERRUPTED);
  cx_end_run(status & 0xff);
}

static int64_t faults_in(const struct rusage *usage) { return usage->ru_minflt + usage->ru_majflt; }

/* The fault for a page that the keeper writes is the keeper's. */
static bool keeper_wrote_cold_page(void) {
  struct cx_range poked = cx_notes()->poked;
  return poked.end && cx_hot_count_in(poked) != cx_size(poked) / CX_PAGE;
}

static bool restore_memory(struct rusage *usage) {
  struct cx_state *state = cx_state();
  const struct cx_usage *before = &state->shared->usage;
  cx_sys(getrusage, RUSAGE_THREAD, usage);
  int64_t faults = faults_in(usage) - faults_in(&before->thread);
  if (!before->used || cx_noted(CX_NOTE_SCAN) || keeper_wrote_cold_page()) faults = CX_UNCOUNTED;
  if (!cx_mappings_restore(faults)) return false;
  if (cx_noted(CX_NOTE_STRAY) && faults) faults = CX_UNCOUNTED;
  int64_t unexplained = faults == CX_UNCOUNTED ? faults : faults - state->explained_faults;
  cx_blocks_note_scan(unexplained > 0);
  if (unexplained > 0 && !cx_scan(unexplained)) return false;
  if (!cx_hot_restore()) return false;
  /* Our own faults must not count as the next run's. */
  if (unexplained > 0 || cx_noted(CX_NOTE_STRAY)) cx_sys(getrusage, RUSAGE_THREAD, usage);
  return true;
}

bool cx_restore(void) {
  struct cx_state *state = cx_state();
  struct rusage usage = {0};
  /* Limits first, since a run's may forbid the rest; signals last, since the rest can raise them.
   */
  if (cx_noted(CX_NOTE_SPOILED) || !cx_tasks_have_ended() || cx_noted(CX_NOTE_SPOILED) ||
      !cx_process_restore() || !cx_fds_restore() || !restore_memory(&usage) ||
      !cx_cputime_restart(&usage))
    return false;
  cx_signals_restore(state->last_mask);
  state->shared->notes = (struct cx_notes){0};
  state->shared->counters.restores++;
  state->shared->counters.changed_pages += state->pages_changed;
  return true;
}

void cx_check(void) {
  cx_sealed_disarm();
  cx_check_describe_self();
  cx_ask_keeper(CX_ASK_CHECK);
}
