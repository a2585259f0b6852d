/* The two ends of a run. */
#include "libclosurex/core/state.h"

/* An orphan knows that it is not the runner by the note of a child or else by the generation. So
 * the generation changes before the notes go, and is read after them. */
void cx_next_generation(void) {
  struct cx_shared *shared = cx_state()->shared;
  shared->generation++;
  atomic_thread_fence(memory_order_release);
  cx_zero(&shared->notes, sizeof shared->notes);
  shared->tracer.calls = 0;
}

int64_t cx_tracer_micros(void) {
  const struct cx_shared *shared = cx_state()->shared;
  return shared->tracer.calls * shared->tracer.micros_per_call;
}

int cx_enter_run(void) {
  struct cx_state *state = cx_state();
  state->run.began = cx_micros();
  state->run.explained_faults = 0;
  state->run.pages_changed = 0;
  atomic_store_explicit(&state->run.ending, 0, memory_order_relaxed);
  atomic_store_explicit(&state->run.is_handed_over, false, memory_order_relaxed);
  state->run.holds_gate = state->run.is_closing = false;
  state->run.is_under_way = state->gate.is_open = true;
  CX_EACH_KIND(kind) if (kind->new_run) kind->new_run();
  if (state->peer) state->peer->enter_run();
  bool is_unmasked = state->run.is_unmasked;
  state->run.is_unmasked = false;
  return (is_unmasked ? cx_enter_program_at_once : cx_enter_program)(state->frame,
                                                                     &state->run.way_back);
}

bool cx_in_run(void) {
  const struct cx_state *state = cx_state();
  if (!state || !state->run.is_under_way) return false;
  uint32_t noted = cx_notes()->flags;
  atomic_thread_fence(memory_order_acquire);
  if (state->generation != state->shared->generation || noted & CX_NOTE_RETIRED) return false;
  return !(noted & CX_NOTE_CHILD) || cx_sys(getpid) == state->pid;
}

void cx_exit(int status) {
  struct cx_state *state = cx_state();
  /* A traced start-up refuses this, and is frozen; each run then goes on from here. */
  if (state && state->policy && !state->run.is_under_way) cx_knock((long)"exit");
  /* Other threads may still be running after the end. */
  if (state && state->run.ending && !state->run.is_under_way && cx_noted(CX_NOTE_THREAD) &&
      cx_sys(getpid) == state->pid && cx_sys(gettid) != state->shared->main_thread)
    state->hand_over();
  if (!cx_in_run()) cx_exit_now(status);
  state->run.is_closing = true;
  atomic_signal_fence(memory_order_seq_cst);
  state->run.is_unmasked = state->run.is_quiet;
  uint64_t mask = state->run.is_unmasked ? 0 : cx_set_mask(~0UL);
  atomic_compare_exchange_strong(&state->run.ending, &(int){0}, (status & 0xff) + 1);
  if (cx_noted(CX_NOTE_THREAD)) state->hand_over();
  state->run.last_mask = mask;
  cx_leave_run();
}

void cx_leave_run(void) {
  cx_state()->run.is_under_way = false;
  cx_go_back(cx_run_status(), cx_state()->run.way_back);
}
