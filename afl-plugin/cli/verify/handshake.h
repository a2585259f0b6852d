// The exchange with which a fork server starts, in its old and its versioned form.
#ifndef CLOSUREX_CLI_VERIFY_HANDSHAKE_H
#define CLOSUREX_CLI_VERIFY_HANDSHAKE_H

#include "afl-plugin/cli/verify/connection.h"

// Sets `map_size` and `shared_input`. Returns false if the target needs a larger coverage map.
bool shake_hands(struct server *server);

#endif
