// The bubblewrap command line for one run or one fuzzer: no network, the host's files read-only,
// and a working folder and /tmp that are writable and thrown away.
#ifndef CLOSUREX_TRIAGE_SANDBOX_H
#define CLOSUREX_TRIAGE_SANDBOX_H

#include "afl-plugin/cli/triage/run/recipe.h"

// The command that starts this program again, in the recipe's sandbox if it has one; arguments may
// be appended. It names descriptors that it opens and that `bwrap` must inherit, so call it between
// fork and exec. `input` may be NULL. `mounts` are more words for bubblewrap, which come last.
struct strings command_for_self(const struct recipe *recipe, const char *input,
                                const struct strings *mounts);

// The likely cause and the cure, after bubblewrap has failed for this `reason`.
const char *explain_refusal(const char *reason);

#endif
