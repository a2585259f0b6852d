// What an afl-fuzz instance's folder tells of ClosureX, as JSON.
#ifndef CLOSUREX_CLI_STATUS_INSTANCE_H
#define CLOSUREX_CLI_STATUS_INSTANCE_H

#include <jansson.h>

#include "afl-plugin/cli/common/alloc.h"

// The object that docs/status.md describes, without `state`. It never waits.
json_t *describe_instance(const char *folder);
// A list of those, each with its `state`. Just after one has ended, that takes over a second.
json_t *describe_instances(const struct strings *folders);

#endif
