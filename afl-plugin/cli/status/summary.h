// The sum of a campaign's instances, as JSON.
#ifndef CLOSUREX_CLI_STATUS_SUMMARY_H
#define CLOSUREX_CLI_STATUS_SUMMARY_H

#include <jansson.h>

// The `summary` object of docs/status.md, for a list from describe_instances().
json_t *summarise_instances(const json_t *instances);

#endif
