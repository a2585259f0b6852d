/* Threads as a kind of state. Those that a run leaves are ended. Those older than the snapshot are
 * kept: each was stopped by a signal, whose frame lies on its own stack and so is restored with the
 * rest of memory. Every run releases them into those frames. */
#include "libclosurex/process/alarm.h"
#include "libclosurex/process/process.h"
#include "libclosurex/process/sleepers.h"
#include "libclosurex/process/stopping.h"

/* ---- Ahead of the snapshot ---- */

static bool is_any_running; /* only ever set by the thread that is about to freeze */

static void look_at(pid_t id) { is_any_running |= cx_wait_of(id).call.number < 0; }

/* Twice in a row, since one may wake another while we look at a third. */
bool cx_threads_settle(int64_t micros) {
  struct cx_patience patience = {0};
  for (int calm = 0; calm < 2 && cx_thread_count() > 1;) {
    is_any_running = false;
    cx_each_new_thread(look_at);
    calm = is_any_running ? 0 : calm + 1;
    if (!cx_give_way(&patience, micros) && !calm) return false;
  }
  return true;
}

static void keep(pid_t id) {
  struct cx_thread *thread = cx_thread_add(id);
  if (!thread) return;
  thread->wait = cx_wait_of(id);
  cx_signal_thread(id);
  if (cx_await_parking(thread)) return;
  if (cx_sys(tgkill, cx_sys(getpid), id, 0) < 0)
    cx_thread_remove(thread);
  else
    cx_state()->threads->has_unstoppable = true;
}

bool cx_threads_gather(void) {
  struct cx_state *state = cx_state();
  struct cx_patience patience = {0};
  if (cx_thread_count() <= 1) return true;
  struct cx_action program = cx_get_action(CX_STOP_SIGNAL);
  /* While the gate is merely shut, taking it would fail. */
  if (state->expects_program && !cx_take_gate()) return false;
  while (cx_thread_count() > 1 + (long)cx_kept_threads()) {
    cx_each_new_thread(keep);
    if (!state->threads || state->threads->has_unstoppable ||
        !cx_give_way(&patience, 5L * CX_THREAD_PATIENCE))
      return false;
  }
  cx_set_action(CX_STOP_SIGNAL, &program);
  cx_notes()->flags &= ~CX_NOTE_STOPPING;
  return true;
}

void cx_threads_let_go(void) { CX_EACH_THREAD(thread) cx_release(thread); }

const char *cx_threads_problem(void) {
  if (cx_thread_count() != 1 + (long)cx_kept_threads()) return "has started a thread";
  CX_EACH_THREAD(thread)
  if (thread->pointer == cx_thread_pointer()) return "has a thread without data of its own";
  return cx_kept_threads() ? cx_state()->threads->problem : NULL;
}

/* ---- Runs ---- */

static struct cx_outcome save(void) {
  cx_state()->hand_over = cx_hand_over;
  CX_EACH_THREAD(thread) CX_TRY(cx_need_memory(cx_sleep_prepare(thread)));
  return CX_OK;
}

static struct cx_verdict on_call(const struct cx_call *call) {
  (void)call;
  cx_note(CX_NOTE_DISTURBED);
  return CX_PASSED;
}

static void new_run(void) {
  if (cx_state()->run.is_sealed) {
    cx_alarm_set();
  } else if (cx_kept_threads()) {
    cx_note(CX_NOTE_THREAD);
    cx_release_all(false);
  }
}

/* A wait ends late by at most two of the alarm's looks. */
bool cx_threads_prepare_holding(void) {
  enum { SHARE = 16, LEAST_MICROS = 1000, MOST_MICROS = 10000 };
  if (!cx_kept_threads()) return true;
  int64_t shortest = cx_shortest_wait();
  if (shortest < 0 || !cx_uses(CX_SLEEPING_THREADS)) return false;
  if (shortest != CX_FOREVER)
    cx_alarm_prepare(CX_MIN(CX_MAX(shortest / SHARE, (int64_t)LEAST_MICROS), (int64_t)MOST_MICROS));
  return true;
}

bool cx_threads_are_parked(void) {
  CX_EACH_THREAD(thread) if (thread->place != CX_PARKED) return false;
  return true;
}

/* The next run is likely to be sealed, and then needs them all parked again. */
void cx_threads_catch_up(void) {
  if (!cx_kept_threads()) return;
  cx_note(CX_NOTE_THREAD | CX_NOTE_DISTURBED);
  cx_release_all(true);
}

bool cx_threads_need_restoring(bool stops_all) {
  struct cx_state *state = cx_state();
  bool is_needed = false;
  CX_EACH_THREAD(thread)
  is_needed |= thread->place != CX_PARKED && (stops_all || cx_has_overslept(thread));
  if (!is_needed) return false;
  cx_note(CX_NOTE_THREAD | CX_NOTE_DISTURBED);
  state->run.explained_faults = 0;
  state->run.is_handed_over = true;
  if (!cx_take_gate()) cx_retire(cx_must_replace(CX_CAUSE_THREAD_ALIVE));
  return true;
}

static bool has_new_threads(void) {
  return cx_notes()->threads_started && cx_thread_count() != 1 + (long)cx_kept_threads();
}

/* pthread_join() returns a moment before the thread is gone. */
static bool end_new_threads(void) {
  struct cx_patience patience = {0};
  do {
    bool is_time = (patience.tries & (patience.tries - 1)) == 0; /* one may have been starting */
    if (is_time && (patience.tries > 1 || cx_run_has_new_threads()))
      cx_each_new_thread(cx_signal_thread);
    if (!cx_give_way(&patience, CX_THREAD_PATIENCE)) return false;
  } while (has_new_threads());
  return true;
}

/* Or else a signal from a timer, a child or a descriptor could wake it in the middle of the
 * restore. */
static bool may_leave_alone(struct cx_thread *thread, enum cx_evidence evidence) {
  int released = CX_RELEASED;
  return !cx_noted(CX_NOTE_DISTURBED | CX_NOTE_TIMERS | CX_NOTE_CHILD | CX_NOTE_SIGNALS) &&
         (atomic_compare_exchange_strong(&thread->place, &released, CX_PARKED) ||
          !cx_has_stirred(thread, evidence));
}

/* All are signalled before we wait for any, which would let the rest run on. Returns whether any
 * was still in the program, and may have woken or started another before it stopped. */
static bool stop_threads(bool *have_answered) {
  uint64_t signalled[CX_MAX_THREADS / 64] = {0};
  bool has_new = has_new_threads(), is_any = has_new;
  for (enum cx_evidence evidence = 0; evidence < CX_EVIDENCES && (!evidence || !is_any);
       evidence++) {
    if (evidence == CX_BY_CLOCK) cx_count_sleepers();
    CX_EACH_THREAD(thread) {
      size_t place = thread - cx_state()->threads->all;
      if (thread->place == CX_PARKED || may_leave_alone(thread, evidence)) continue;
      cx_signal_thread(thread->id);
      signalled[place / 64] |= 1UL << place % 64;
      is_any = true;
    }
  }
  if (has_new) *have_answered = end_new_threads();
  CX_EACH_THREAD(thread) {
    size_t place = thread - cx_state()->threads->all;
    if (signalled[place / 64] >> place % 64 & 1)
      *have_answered = *have_answered && cx_await_parking(thread);
    if (thread->place == CX_PARKED && (signalled[place / 64] >> place % 64 & 1))
      cx_sleep_end(thread);
  }
  return is_any && cx_kept_threads();
}

static struct cx_outcome restore(void) {
  bool have_answered = true;
  if (!cx_noted(CX_NOTE_THREAD)) return CX_OK;
  while (stop_threads(&have_answered) && have_answered) continue;
  if (!have_answered) return cx_must_replace(CX_CAUSE_THREAD_ALIVE);
  cx_state()->gate.is_open |= cx_state()->run.is_handed_over;
  return cx_runner_outcome();
}

static void check_self(void) {
  if (cx_thread_count() != 1 + (long)cx_kept_threads()) cx_differs("the number of threads");
}

const struct cx_kind cx_threads_kind = {CX_DISTURBS,        .on_call = on_call,
                                        .save = save,       .new_run = new_run,
                                        .restore = restore, .check_self = check_self};
