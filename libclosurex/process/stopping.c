/* See stopping.h. */
#include <linux/futex.h>

#include "libclosurex/process/alarm.h"
#include "libclosurex/process/stopping.h"

#define PARKING_STACK (2 * CX_LEAST_PAGE)
#define THREAD_STACK (12 * CX_LEAST_PAGE) /* the rest is for a traced start-up's signal frames */

enum { YIELDS = 50, NAP_MICROS = 100 };

bool cx_give_way(struct cx_patience *patience, int64_t micros) {
  if (!patience->tries) patience->since = cx_micros();
  if (patience->tries++ < YIELDS)
    cx_sys(sched_yield);
  else
    cx_sleep(NAP_MICROS);
  return patience->tries < 2 || cx_micros() - patience->since < micros;
}

bool cx_take_gate(void) {
  struct cx_patience patience = {0};
  while (!atomic_exchange((_Atomic uint32_t *)&cx_state()->gate.is_open, false))
    if (!cx_give_way(&patience, CX_THREAD_PATIENCE)) return false;
  return true;
}

/* ---- In the stopped thread ---- */

static void stay_parked(void *argument) {
  struct cx_thread *thread = argument;
  void *unused = NULL;
  thread->place = CX_PARKED;
  cx_sys(futex, &thread->place, FUTEX_WAKE_PRIVATE, 1);
  for (uint64_t seen = 0;;) {
    int released = CX_RELEASED;
    if (atomic_compare_exchange_strong(&thread->place, &released, CX_IN_PROGRAM))
      cx_enter_program(thread->frame, &unused);
    cx_alarm_keep_watch(thread, &seen);
  }
}

static _Noreturn void park(struct cx_thread *thread) {
  cx_call_on_stack(stay_parked, thread, (char *)thread->stack.start + PARKING_STACK);
  __builtin_unreachable();
}

void cx_park_at(struct cx_thread *thread, ucontext_t *frame) {
  uint64_t pending = 0;
  if (cx_sys(rt_sigpending, &pending, sizeof pending) == 0 && pending)
    cx_state()->threads->problem = "has a signal pending";
  thread->pointer = cx_thread_pointer();
  thread->frame = frame;
  park(thread);
}

/* The kernel winds back only some of the calls that a signal interrupts. The others fail, and
 * their numbers are not in the frame. */
static void wind_back(struct cx_thread *thread, ucontext_t *frame) {
  struct cx_wait *wait = &thread->wait;
  bool has_failed = CX_FRAME_RESULT(frame) == -EINTR && cx_is_after_call(CX_FRAME_PC(frame));
  bool is_same = wait->call.number >= 0 && wait->sp == CX_FRAME_SP(frame) &&
                 wait->pc == CX_FRAME_PC(frame) + (has_failed ? 0 : CX_SYSCALL_LENGTH);
  for (size_t i = 1; i < CX_COUNT(wait->call.arg); i++)
    is_same &= wait->call.arg[i] == (unsigned long)CX_FRAME_ARG(frame, i);
  if (has_failed && is_same && wait->call.number != SYS_restart_syscall)
    cx_frame_repeat_call(frame, &wait->call);
  else if (has_failed)
    cx_state()->threads->has_unstoppable = true;
  if (!is_same || wait->call.arg[0] != (unsigned long)CX_FRAME_ARG(frame, 0))
    wait->call.number = -1;
}

static void on_stop(int number, siginfo_t *info, void *frame) {
  struct cx_state *state = cx_state();
  pid_t id = (pid_t)cx_sys(gettid);
  struct cx_thread *thread = cx_kept_thread(id);
  (void)number;
  (void)info;
  if (thread && !thread->frame) {
    wind_back(thread, frame);
    cx_park_at(thread, frame);
  }
  if (thread) {
    cx_drop_pending_signals(); /* a failed write leaves SIGPIPE, with no call that we see */
    park(thread);
  }
  if (id != state->shared->main_thread) {
    cx_sys(set_tid_address, NULL); /* or whoever joins it would go on, as if its work were done */
    cx_sys(exit, 0);
  }
  state->run.last_mask = ~0UL;
  cx_leave_run();
}

/* ---- In the one that stops it ---- */

/* Go's threads have no room for a frame but on their signal stacks. */
void cx_borrow_stop_signal(void) {
  const struct cx_action ours = {(uintptr_t)on_stop,
                                 SA_SIGINFO | SA_ONSTACK | SA_RESTART | CX_HAS_RESTORER,
                                 cx_signal_return, ~0UL};
  if (cx_noted(CX_NOTE_STOPPING)) return;
  cx_set_action(CX_STOP_SIGNAL, &ours);
  cx_notes()->signals |= CX_SIGNAL_BIT(CX_STOP_SIGNAL);
  cx_note(CX_NOTE_STOPPING);
}

void cx_signal_thread(pid_t id) {
  cx_borrow_stop_signal();
  cx_sys(tkill, id, CX_STOP_SIGNAL);
}

/* /proc may belong to another pid namespace, and then its numbers are not ours. */
static void visit_if_new(int id, void *visit) {
  if (id != cx_sys(gettid) && !cx_kept_thread(id) && cx_sys(tgkill, cx_sys(getpid), id, 0) == 0)
    ((void (*)(pid_t))visit)(id);
}

long cx_each_new_thread(void (*visit)(pid_t id)) {
  return cx_each_fd("/proc/self/task", visit_if_new, (void *)visit);
}

struct cx_thread *cx_thread_add(pid_t id) {
  struct cx_state *state = cx_state();
  if (!state->threads) state->threads = cx_allocate(sizeof *state->threads, true);
  struct cx_threads *threads = state->threads;
  if (!threads || threads->count == CX_MAX_THREADS) return NULL;
  struct cx_thread *thread = threads->all;
  while (thread->id) thread++;
  uintptr_t stack = thread->stack.start ?: (uintptr_t)cx_allocate(THREAD_STACK, false);
  if (!stack) return NULL;
  *thread = (struct cx_thread){id, .stack = {stack, stack + THREAD_STACK}, .wait.call.number = -1};
  threads->used += thread == threads->all + threads->used;
  threads->count++;
  return thread;
}

void cx_thread_remove(struct cx_thread *thread) {
  thread->id = 0;
  cx_state()->threads->count--;
}

/* It reads no clock, since a traced start-up has closed them. */
bool cx_await_parking(struct cx_thread *thread) {
  enum { MOMENT_MICROS = 500 };
  static const struct timespec moment = {.tv_nsec = MOMENT_MICROS * 1000L};
  if (thread->place != CX_PARKED) cx_sys(sched_yield); /* which arms no timer */
  for (int place = 0, waited = 0; (place = thread->place) != CX_PARKED; waited += MOMENT_MICROS)
    if (cx_sys(futex, &thread->place, FUTEX_WAIT_PRIVATE, place, &moment) == -ETIMEDOUT &&
        (cx_sys(tgkill, cx_sys(getpid), thread->id, 0) < 0 || waited > CX_THREAD_PATIENCE))
      return thread->place == CX_PARKED;
  return true;
}

void cx_release(struct cx_thread *thread) {
  thread->place = CX_RELEASED;
  cx_sys(futex, &thread->place, FUTEX_WAKE_PRIVATE, 1);
}

void cx_hand_over(void) {
  struct cx_state *state = cx_state();
  bool is_main = cx_sys(gettid) == state->shared->main_thread;
  if (!atomic_exchange(&state->run.is_handed_over, true)) {
    if (!state->run.holds_gate && !cx_take_gate()) {
      cx_retire(cx_must_replace(CX_CAUSE_THREAD_ALIVE));
      cx_exit_now(cx_run_status());
    }
    if (is_main) return;
    cx_signal_thread(state->shared->main_thread);
  }
  /* It is stopped here like any other thread, unless the main one does not answer. */
  cx_set_mask(~CX_SIGNAL_BIT(CX_STOP_SIGNAL));
  cx_sleep(2L * CX_THREAD_PATIENCE);
  cx_retire(cx_must_replace(CX_CAUSE_THREAD_ALIVE));
  cx_exit_now(cx_run_status());
}
