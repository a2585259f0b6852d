// The bugs that triage has found, from its bundles.
#ifndef CLOSUREX_CLI_STATUS_BUGS_H
#define CLOSUREX_CLI_STATUS_BUGS_H

#include <jansson.h>

// For each bundle: `id`, and either `title`, `summary`, `found` and `frames`, or `problem`.
json_t *list_bugs(const char *bundles);

#endif
