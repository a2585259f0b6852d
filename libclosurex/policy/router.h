/* Where every intercepted call goes, whichever mechanism caught it. */
#ifndef LIBCLOSUREX_POLICY_ROUTER_H
#define LIBCLOSUREX_POLICY_ROUTER_H

#include "libclosurex/core/state.h"

#pragma GCC visibility push(hidden)

/* Shows it to the policy in force, and then to the kinds of state. In a hook, CX_PASS means that
 * the program must make the call itself. */
struct cx_verdict cx_route(struct cx_call *call);
/* Whether the watch reports every call with these effects, whatever its descriptors. */
bool cx_is_always_watched(uint32_t effects);

#pragma GCC visibility pop
#endif
