/* Shows a call to the kinds of state. */
#include "libclosurex/core/state.h"

struct cx_verdict cx_ask_kinds(const struct cx_call *call) {
  CX_EACH_KIND(kind) {
    if (!(call->effects & (call->caller == CX_DESCENDANT ? kind->of_descendants : kind->effects)))
      continue;
    struct cx_verdict verdict = kind->on_call(call);
    if (verdict.action != CX_PASS) return verdict;
  }
  return CX_PASSED;
}
