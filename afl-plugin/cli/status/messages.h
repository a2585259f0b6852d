// The last messages in an instance's closurex.log.
#ifndef CLOSUREX_CLI_STATUS_MESSAGES_H
#define CLOSUREX_CLI_STATUS_MESSAGES_H

#include <jansson.h>

// Up to ten strings. A message that repeats is listed once, where it came last.
json_t *last_messages(const char *folder);

#endif
