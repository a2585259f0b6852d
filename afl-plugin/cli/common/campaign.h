// The instances and saved inputs of an afl-fuzz output folder.
#ifndef CLOSUREX_CLI_CAMPAIGN_H
#define CLOSUREX_CLI_CAMPAIGN_H

#include "afl-plugin/cli/common/alloc.h"

// `closurex fuzz` keeps these in a folder that the instance's target cannot write, with copies of
// its crashes/ and hangs/. Both files are words that each end with a NUL.
#define KEPT_COMMAND "command" // afl-fuzz's
#define KEPT_NOTES "notes"     // cwd=PATH, env=NAME=VALUE, and vm=yes

// That folder, OUT_DIR/.kept/NAME, whether it exists or not.
char *kept_folder_of(const char *instance);
bool has_kept_folder(const char *instance);

// The folders of the instances under `out_dir`, sorted; `out_dir` itself if it is one instance's
// folder; none if it is neither. Fails with a message if `out_dir` cannot be read.
struct strings find_instances(const char *out_dir);

// Appends the sorted paths of an instance's inputs of one `kind`: "queue", "crashes" or "hangs".
// Those that a resumed campaign set aside, in `KIND.DATE`, are included. What afl-fuzz writes
// beside them, such as README.txt, is not.
void find_saved_inputs(const char *instance, const char *kind, struct strings *paths);
// The same, but where `closurex fuzz` has a copy that is named instead, even if the input is gone.
void find_kept_inputs(const char *instance, const char *kind, struct strings *paths);
bool is_saved_input(const char *path);

#endif
