// OUT_DIR/.kept/NAME, which the target cannot write: how the instance was started, a copy of its
// crashes and hangs, and what afl-fuzz printed last. The instance's own folder is not to be
// trusted.
#ifndef CLOSUREX_FUZZ_KEPT_H
#define CLOSUREX_FUZZ_KEPT_H

#include <jansson.h>

#include "afl-plugin/cli/fuzz/role.h"

struct kept {
  char *folder, *instance, *log;
  json_t *crashes, *hangs; // the names of the copies, as keys
};

// Makes both folders, and holds them until this process ends. Fails with a message if another does.
struct kept open_kept(const struct fuzz_options *options, const struct role *role);
// Copies what is new. If afl-fuzz is `running`, files that it may still be writing have to wait.
void keep_finds(struct kept *kept, bool running);
// Leaves the instance's folder so that afl-fuzz resumes from it, or starts afresh if it cannot.
void mend_instance(const struct kept *kept);

#endif
