/* Where every intercepted call goes, whichever mechanism caught it. */
#include "libclosurex/descriptors/table.h"
#include "libclosurex/emulate/identity.h"
#include "libclosurex/policy/policy.h"

/* A hook cannot make these for the program: they concern its stack, or may shut the keeper out. */
#define KEEPER_ONLY                                                                                \
  (CX_SETS_SIGNAL_STACK | CX_SETS_CREDENTIALS | CX_SETS_OPTION | CX_DISTURBS | CX_STARTS_TASK |    \
   CX_ENDS_TASK | CX_LASTING)

static bool is_on_signal_stack(void) {
  stack_t now = {0};
  cx_sys(sigaltstack, NULL, &now);
  return cx_program_is_on(now);
}

/* What a thread of the run's own does to itself ends with that thread. */
static bool needs_keeper(const struct cx_call *call) {
  if (call->caller != CX_OTHER_THREAD) return call->effects & (KEEPER_ONLY | CX_SETS_THREAD);
  if (call->effects == CX_SETS_SIGNAL_STACK) return is_on_signal_stack();
  return call->effects & KEEPER_ONLY && call->number != SYS_exit;
}

bool cx_is_always_watched(uint32_t effects) {
  CX_EACH_KIND(kind) if (kind->effects & effects & ~(CX_ON_FD | CX_REPLACES_FD)) return true;
  return false;
}

static bool would_be_reported(const struct cx_call *call) {
  return (call->effects & CX_EDITS_FD &&
          (cx_state()->watches_every_fd || cx_fd_find(call->arg[0]))) ||
         (call->effects & CX_REPLACES_FD && cx_fd_find(call->arg[1])) ||
         cx_is_always_watched(call->effects);
}

struct request {
  const struct cx_call *call;
  long result;
};

/* Returns whether it has served the call. A signal may have ended the policy just before. */
static int ask_policy(void *context) {
  struct request *request = context;
  const struct cx_call *call = request->call;
  const struct cx_policy *policy = cx_state()->policy;
  const struct cx_peer *peer = cx_state()->peer;
  if (!policy) return false;
  struct cx_verdict verdict = peer && peer->on_call ? peer->on_call(call) : CX_PASSED;
  if (verdict.action == CX_PASS)
    verdict = call->effects & ~policy->permits ? CX_REFUSED : policy->on_call(call);
  if (verdict.action == CX_PASS && cx_state()->run.is_under_way) verdict = cx_ask_kinds(call);
  request->result = verdict.action == CX_PASS ? cx_make_call(call) : verdict.result;
  return verdict.action != CX_REFUSE && request->result != -EINTR;
}

static bool serve_under_policy(const struct cx_call *call, long *result) {
  struct cx_state *state = cx_state();
  struct request request = {.call = call};
  bool served = cx_call_with_way_back(ask_policy, (void **)&state->dispatch.way_back, &request);
  state->dispatch.way_back = NULL;
  *result = request.result;
  if (served && !state->dispatch.must_end && !cx_noted(CX_NOTE_RETIRED | CX_NOTE_STRAY))
    return true;
  const struct cx_policy *policy = state->policy;
  if (policy) policy->end(served ? NULL : call, NULL);
  return served;
}

struct cx_verdict cx_route(struct cx_call *call) {
  const struct cx_state *state = cx_state();
  long result = 0;
  call->effects = cx_effects(call);
  if (call->reported) return cx_ask_kinds(call);
  if (call->effects & CX_SETS_CREDENTIALS && cx_keeps_identity(call))
    return cx_answer(cx_make_call(call));
  /* A sealed run's calls on files are quicker than the kernel's. */
  if (state->run.is_under_way && !(state->policy && call->effects & (CX_ON_FD | CX_ON_SIGNALS)))
    state->shared->counters.hooked_calls++;
  if (state->policy && serve_under_policy(call, &result)) return cx_answer(result);
  if (!state->run.is_under_way || cx_noted(CX_NOTE_RETIRED) || needs_keeper(call)) return CX_PASSED;
  struct cx_verdict verdict = cx_ask_kinds(call);
  if (verdict.action == CX_REFUSE) return CX_PASSED;
  return verdict.action == CX_PASS && would_be_reported(call) ? cx_answer(cx_make_call(call))
                                                              : verdict;
}
