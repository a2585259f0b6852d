/* What afl-fuzz's custom mutators may do with an input, besides handing it back. */
#ifndef AFL_PLUGIN_RUNTIME_MUTATORS_H
#define AFL_PLUGIN_RUNTIME_MUTATORS_H

#include "afl-plugin/runtime/settings.h"

#pragma GCC visibility push(hidden)

/* Whether there is any but ClosureX's own. Such a one may talk to the program itself. */
bool mutators_are_foreign(const struct settings *settings);
/* Whether one may take the place of afl-fuzz's own delivery, and leave shared memory stale. */
bool mutators_may_deliver(const struct settings *settings);

#pragma GCC visibility pop
#endif
