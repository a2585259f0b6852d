// The fuzzer's side of AFL++'s fork server protocol. Whatever would make afl-fuzz give up ends the
// command with a message.
#ifndef CLOSUREX_CLI_VERIFY_SERVER_H
#define CLOSUREX_CLI_VERIFY_SERVER_H

#include <stdint.h>

#include "afl-plugin/cli/verify/capture.h"
#include "afl-plugin/cli/verify/target.h"

enum { INPUT_LIMIT = 1 << 20 };
enum { TIMED_OUT = -1 };

struct server {
  struct target *target;
  enum side side;
  pid_t pid;
  int control, status;
  int input;              // the target's standard input, or -1
  const char *input_name; // of the current run; NULL during the handshake
  uint8_t *map, *testcase;
  size_t map_size;
  bool shared_input; // the target asked for its input in `testcase`
  bool killed_last;  // the last run's process was killed
  struct capture output[STREAMS];
};

void server_start(struct server *server, struct target *target, enum side side);
// Returns the run's wait status, or TIMED_OUT. The end of a persistent iteration counts as exit 0,
// and under a fork server that child is not used again. Coverage is left in `map`.
int server_run(struct server *server, const char *name, struct bytes input, int limit_ms);
// Gives the runtime the time to write closurex_stats. server_stop() must follow.
void server_hang_up(struct server *server);
void server_stop(struct server *server);

// For the handshake: one word each way, or `size` bytes into `data`. `what` is for the message.
void server_send(struct server *server, uint32_t word);
uint32_t server_receive(struct server *server, const char *what);
void server_receive_bytes(struct server *server, void *data, size_t size, const char *what);

// Fails with `problem`, the input being run, and the end of the target's standard error.
_Noreturn void server_fail(struct server *server, const char *problem);

// `exit 3`, `signal SIGSEGV` or `timeout`, as a new string.
char *describe_outcome(int status);

#endif
