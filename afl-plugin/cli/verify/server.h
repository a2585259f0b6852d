// The fuzzer's side of AFL++'s fork server protocol. Whatever would make afl-fuzz give up ends the
// command with a message.
#ifndef CLOSUREX_CLI_VERIFY_SERVER_H
#define CLOSUREX_CLI_VERIFY_SERVER_H

#include "afl-plugin/cli/verify/connection.h"
#include "afl-plugin/cli/verify/result.h"

enum { INPUT_LIMIT = 1 << 20 };

void server_start(struct server *server, struct target *target, enum side side);
// Returns the run's wait status, or TIMED_OUT. The end of a persistent iteration counts as exit 0,
// and under a fork server that child is not used again; each new one first runs the warm-up inputs.
// Coverage is left in `map`.
int server_run(struct server *server, const char *name, struct bytes input, int limit_ms);
// Gives the runtime the time to write closurex_stats. server_stop() must follow.
void server_hang_up(struct server *server);
void server_stop(struct server *server);

#endif
