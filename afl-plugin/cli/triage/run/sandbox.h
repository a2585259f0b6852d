// The bubblewrap command line for one run: no network, the host's files read-only, and a working
// folder and /tmp that are writable and thrown away.
#ifndef CLOSUREX_TRIAGE_SANDBOX_H
#define CLOSUREX_TRIAGE_SANDBOX_H

#include "afl-plugin/cli/triage/run/recipe.h"

// Where the folder `shared` appears. It is the only one whose changes reach the host.
#define INSIDE_SHARED INSIDE "/shared"

// The command that starts `watcher` in the sandbox; its arguments may be appended. It names
// descriptors that it opens and that `bwrap` must inherit, so call it between fork and exec.
// `shared` may be NULL.
struct strings sandbox_command(const struct recipe *recipe, const char *watcher, const char *input,
                               const char *shared);

#endif
