/* The two ends of a run. */
#include "libclosurex/core/state.h"

/* An orphan knows that it is not the runner by the note of a child or else by the generation. So
 * the generation changes before the notes go, and is read after them. */
void cx_next_generation(void) {
  struct cx_shared *shared = cx_state()->shared;
  shared->generation++;
  atomic_thread_fence(memory_order_release);
  cx_zero(&shared->notes, sizeof shared->notes);
}

int cx_enter_run(void) {
  struct cx_state *state = cx_state();
  state->run.explained_faults = 0;
  state->run.pages_changed = 0;
  state->run.is_under_way = state->gate.is_open = true;
  return cx_enter_program(state->frame, &state->run.way_back);
}

bool cx_in_run(void) {
  const struct cx_state *state = cx_state();
  if (!state || !state->run.is_under_way) return false;
  uint32_t noted = cx_notes()->flags;
  atomic_thread_fence(memory_order_acquire);
  if (state->generation != state->shared->generation || noted & CX_NOTE_RETIRED) return false;
  return !(noted & (CX_NOTE_THREAD | CX_NOTE_CHILD)) || cx_sys(gettid) == state->shared->main_thread;
}

void cx_exit(int status) {
  struct cx_state *state = cx_state();
  /* A traced start-up refuses this, and is frozen; each run then goes on from here. */
  if (state && state->policy && !state->run.is_under_way) cx_knock((long)"exit");
  if (!cx_in_run()) cx_exit_now(status);
  state->run.last_mask = cx_set_mask(~0UL);
  state->run.is_under_way = false;
  cx_go_back(status & 0xff, state->run.way_back);
}
