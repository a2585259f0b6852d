/* The threads of a traced start-up. They run one at a time: a new one at once, up to its first call
 * that cannot be traced, where it is parked; then its creator goes on. That is a schedule that the
 * kernel could have chosen, and it needs no more than the one gate. */
#include <linux/sched.h>
#include <sys/prctl.h>

#include "libclosurex/emulate/loan.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/stopping.h"

#define AS_LIBC_DOES                                                                               \
  (CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SETTLS)

struct birth {
  struct cx_thread *thread;
  ucontext_t frame;
};

static struct cx_thread *current(void) {
  return cx_kept_threads() ? cx_kept_thread((pid_t)cx_sys(gettid)) : NULL;
}

bool cx_startup_thread_may(const struct cx_call *call) {
  return (call->number == SYS_gettid || call->number == SYS_rseq ||
          call->number == SYS_set_robust_list ||
          (call->number == SYS_prctl && call->arg[0] == PR_SET_NAME)) &&
         current();
}

static bool starts_thread(const struct cx_call *call) {
  uint64_t flags = call->number == SYS_clone ? call->arg[0] : 0;
  if (call->number == SYS_clone3 && cx_sys(faccessat, -1, call->arg[0], 0) != -EFAULT)
    flags = *(const uint64_t *)call->arg[0];
  return (flags & (AS_LIBC_DOES | CLONE_VFORK | CLONE_PIDFD)) == AS_LIBC_DOES;
}

/* Its creator waits meanwhile, so what its frame points to stays as it is. */
static void be_born(void *argument, uintptr_t sp) {
  struct birth *birth = argument;
  struct cx_range stack = birth->thread->stack;
  void *unused = NULL;
  birth->thread->id = (pid_t)cx_sys(gettid);
  cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_ON, cx_own_calls_start,
         cx_own_calls_end - cx_own_calls_start, &cx_state()->dispatch.selector);
  cx_frame_skip_call(&birth->frame, 0);
  CX_FRAME_SP(&birth->frame) = sp;
  birth->frame.uc_stack = (stack_t){
      .ss_sp = (void *)stack.start, .ss_flags = CX_AUTO_DISARM, .ss_size = cx_size(stack)};
  cx_enter_program(&birth->frame, &unused);
}

static void forget(struct cx_thread *thread) {
  struct cx_threads *threads = cx_state()->threads;
  if (thread == &threads->all[threads->count - 1])
    threads->count--;
  else /* those that it has started are waiting at their addresses */
    threads->problem = "has a thread that outlives the one that started it";
}

static bool start(const struct cx_call *call, ucontext_t *frame) {
  struct cx_lent own = *cx_loan_lent();
  struct birth birth = {cx_thread_add(0), *frame};
  if (!birth.thread) return false;
  cx_loan_lent()->stack = (stack_t){.ss_flags = SS_DISABLE};
  cx_state()->dispatch.must_end = false;
  long id = cx_start_thread(call, be_born, &birth, (void *)birth.thread->stack.end);
  /* The origin ends a start-up that takes too long. */
  while (id > 0 && !birth.thread->id) cx_sys(sched_yield);
  while (id > 0 && !cx_await_parking(birth.thread) && cx_sys(tgkill, cx_sys(getpid), id, 0) == 0)
    continue;
  if (birth.thread->place != CX_PARKED) forget(birth.thread);
  *cx_loan_lent() = own;
  cx_frame_skip_call(frame, id);
  return true;
}

bool cx_startup_serve_threads(const struct cx_call *call, ucontext_t *frame, bool may_start) {
  struct cx_thread *thread = current();
  if (may_start && starts_thread(call) && start(call, frame)) return true;
  if (!thread) return false;
  cx_state()->dispatch.must_end = false;
  if (call->number == SYS_exit) cx_make_call(call);
  cx_sys(prctl, CX_SET_DISPATCH, CX_DISPATCH_OFF);
  cx_sys(prctl, PR_SET_TSC, PR_TSC_ENABLE);
  frame->uc_stack = cx_loan_lent()->stack;
  *cx_frame_mask(frame) = cx_loan_lent()->mask;
  thread->wait.call = *call;
  cx_park_at(thread, frame);
}
