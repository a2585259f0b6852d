/* The threads of a traced start-up. They run one at a time, which needs no more than the one gate,
 * and in the order that one core would give them: a new one waits until the main thread can go no
 * further, then runs up to its own first call that cannot be traced, and is parked there. */
#include <linux/futex.h>
#include <linux/sched.h>
#include <sys/prctl.h>

#include "libclosurex/emulate/loan.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/stopping.h"

#define AS_LIBC_DOES                                                                               \
  (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS)

static struct cx_thread *current(void) {
  return cx_kept_threads() ? cx_kept_thread((pid_t)cx_sys(gettid)) : NULL;
}

static bool is_futex_wait(const struct cx_call *call) {
  int operation = (int)call->arg[1] & FUTEX_CMD_MASK;
  return call->number == SYS_futex && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET);
}

struct cx_verdict cx_startup_threads_serve(const struct cx_call *call) {
  if (is_futex_wait(call))
    return call->arg[0] % 4 == 0 && *(const uint32_t *)call->arg[0] != (uint32_t)call->arg[2]
               ? cx_answer(-EAGAIN)
               : CX_REFUSED;
  bool sets_thread_up = call->number == SYS_gettid || call->number == SYS_rseq ||
                        call->number == SYS_set_robust_list ||
                        (call->number == SYS_prctl && call->arg[0] == PR_SET_NAME);
  return cx_pass_if(sets_thread_up && current());
}

static bool starts_thread(const struct cx_call *call) {
  uint64_t flags = call->number == SYS_clone ? call->arg[0] : 0;
  if (call->number == SYS_clone3 && cx_is_readable(call->arg[0]))
    flags = *(const uint64_t *)call->arg[0];
  return (flags & (AS_LIBC_DOES | CLONE_VFORK | CLONE_PIDFD)) == AS_LIBC_DOES;
}

struct birth {
  struct cx_thread *thread;
  ucontext_t frame;
};

/* It traps at once, at its creator's call, and so gets a frame of its own. Until then the creator
 * waits, and what this frame points to stays as it is. */
static void be_born(void *argument, uintptr_t sp) {
  struct birth *birth = argument;
  struct cx_range stack = birth->thread->stack;
  void *unused = NULL;
  birth->thread->id = (pid_t)cx_sys(gettid);
  if (cx_state()->dispatch.switch_on() < 0) cx_exit_now(1);
  CX_FRAME_SP(&birth->frame) = sp;
  birth->frame.uc_stack = (stack_t){
      .ss_sp = (void *)stack.start, .ss_flags = CX_AUTO_DISARM, .ss_size = cx_size(stack)};
  cx_enter_program(&birth->frame, &unused);
}

static void move_on(struct cx_thread *thread, enum cx_place place) {
  thread->place = (int)place;
  cx_sys(futex, &thread->place, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

static void await_move(struct cx_thread *thread, enum cx_place from) {
  while (thread->place == (int)from) cx_sys(futex, &thread->place, FUTEX_WAIT_PRIVATE, from, NULL);
}

static bool start(const struct cx_call *call, ucontext_t *frame) {
  struct birth birth = {cx_thread_add(-1), *frame};
  if (!birth.thread) return false;
  cx_state()->shared->counters.has_traced_threads = true;
  birth.thread->first_mask = cx_loan_lent()->mask;
  birth.thread->place = CX_BEING_BORN;
  long id = cx_start_thread(call, be_born, &birth, (void *)birth.thread->stack.end);
  if (id > 0)
    await_move(birth.thread, CX_BEING_BORN);
  else
    cx_thread_remove(birth.thread);
  cx_frame_skip_call(frame, id);
  return true;
}

/* The origin ends a start-up that takes too long. */
static void give_turn(struct cx_thread *thread) {
  struct cx_lent own = *cx_loan_lent();
  *cx_loan_lent() = (struct cx_lent){thread->first_mask, {.ss_flags = SS_DISABLE}};
  cx_state()->dispatch.must_end = false;
  move_on(thread, CX_IN_PROGRAM);
  while (!cx_await_parking(thread) && cx_sys(tgkill, cx_sys(getpid), thread->id, 0) == 0) continue;
  if (thread->place != CX_PARKED) cx_thread_remove(thread);
  *cx_loan_lent() = own;
}

static struct cx_thread *first_in_line(void) {
  CX_EACH_THREAD(thread) if (thread->place == CX_IN_LINE) return thread;
  return NULL;
}

static bool let_others_run(const struct cx_call *call, ucontext_t *frame) {
  if (!first_in_line()) return false;
  while (first_in_line()) give_turn(first_in_line());
  if (call->number == SYS_sched_yield) cx_frame_skip_call(frame, 0);
  return call->number == SYS_sched_yield || is_futex_wait(call);
}

bool cx_startup_switch_threads(const struct cx_call *call, ucontext_t *frame, bool may_start) {
  struct cx_thread *thread = current();
  if (thread && thread->place == CX_BEING_BORN) {
    cx_frame_skip_call(frame, 0);
    move_on(thread, CX_IN_LINE);
    await_move(thread, CX_IN_LINE);
    return true;
  }
  if (may_start && starts_thread(call) && start(call, frame)) return true;
  if (!thread) return let_others_run(call, frame);
  if (call->number == SYS_exit) cx_make_call(call);
  cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_OFF);
  cx_sys(prctl, PR_SET_TSC, PR_TSC_ENABLE);
  frame->uc_stack = cx_loan_lent()->stack;
  *cx_frame_mask(frame) = cx_loan_lent()->mask;
  thread->wait.call = *call;
  cx_park_at(thread, frame);
}
