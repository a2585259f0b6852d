// What a user should change about a campaign, each with its cure.
#ifndef CLOSUREX_CLI_STATUS_WARNINGS_H
#define CLOSUREX_CLI_STATUS_WARNINGS_H

#include <jansson.h>

// A list of `kind`, `message` and `cure`, the gravest first, for the JSON of describe_server().
json_t *list_warnings(const json_t *server);

#endif
