// Where two runs part, in words.
#ifndef CLOSUREX_CLI_VERIFY_CONTRAST_H
#define CLOSUREX_CLI_VERIFY_CONTRAST_H

#include <jansson.h>

#include "afl-plugin/cli/verify/session.h"

// An object with the strings `aspect`, `where`, `expected` and `got`.
json_t *contrast(const struct session *session, const struct difference *difference,
                 enum aspect aspect);

#endif
