// The instances and saved inputs of an afl-fuzz output folder.
#ifndef CLOSUREX_CLI_CAMPAIGN_H
#define CLOSUREX_CLI_CAMPAIGN_H

#include "afl-plugin/cli/common/alloc.h"

// The folders of the instances under `out_dir`, sorted; `out_dir` itself if it is one instance's
// folder; none if it is neither. Fails with a message if `out_dir` cannot be read.
struct strings find_instances(const char *out_dir);

// Appends the sorted paths of an instance's inputs of one `kind`: "queue", "crashes" or "hangs".
// Those that a resumed campaign set aside, in `KIND.DATE`, are included. What afl-fuzz writes
// beside them, such as README.txt, is not.
void find_saved_inputs(const char *instance, const char *kind, struct strings *paths);

#endif
