// What an afl-fuzz instance's folder tells of ClosureX, as JSON.
#ifndef CLOSUREX_CLI_STATUS_INSTANCE_H
#define CLOSUREX_CLI_STATUS_INSTANCE_H

#include <jansson.h>

// The object that docs/status.md describes.
json_t *describe_instance(const char *folder);
void print_instance(const json_t *instance);

#endif
