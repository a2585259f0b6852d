// Whether an instance's afl-fuzz is running, on this machine or on another.
#ifndef CLOSUREX_CLI_STATUS_PRESENCE_H
#define CLOSUREX_CLI_STATUS_PRESENCE_H

#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"

enum presence { FINISHED, RUNNING_HERE, RUNNING_ELSEWHERE, UNDECIDED };

// afl-fuzz keeps its folder locked. Unlike its pid, that shows across containers and reboots.
bool is_locked(const char *folder);

struct look {
  enum presence presence;
  double last_write, deadline; // Unix seconds; only if UNDECIDED
};

// `last_update` is the latest time that its files state, which copying them does not change.
struct look look_at(const char *folder, double last_update);
// Decides an UNDECIDED look by waiting for a further write. However many there are, the waits are
// over a second and a half after the last look_at().
enum presence settle(const char *folder, struct look look);

// When a file of the folder was last written, in Unix seconds; 0 if there is none.
double written_at(const char *folder, const char *name);

#endif
