// Words to and from a live fork server, and giving up on one.
#ifndef CLOSUREX_CLI_VERIFY_CONNECTION_H
#define CLOSUREX_CLI_VERIFY_CONNECTION_H

#include <stdint.h>

#include "afl-plugin/cli/verify/capture.h"
#include "afl-plugin/cli/verify/target.h"

struct server {
  struct target *target;
  enum side side;
  pid_t pid;
  int control, status;
  int opens;              // the listener for the files that it opens, or -1
  int input;              // the target's standard input, or -1
  const char *input_name; // of the current run; NULL during the handshake
  uint8_t *map, *testcase;
  size_t map_size;
  bool shared_input; // the target asked for its input in `testcase`
  bool killed_last;  // the last run's process was killed
  bool keeps_child;  // a persistent child of the fork server may go on to its next iteration
  bool child_waits;  // for that
  struct capture output[STREAMS];
};

// Waits until the status pipe can be read, and collects output meanwhile.
bool server_await(struct server *server, int64_t limit_ms);

// One word each way, or `size` bytes into `data`. `what` is for the message.
void server_send(struct server *server, uint32_t word);
uint32_t server_receive(struct server *server, const char *what);
void server_receive_bytes(struct server *server, void *data, size_t size, const char *what);

// Fails with `problem`, the input being run, and the end of the target's standard error.
_Noreturn void server_fail(struct server *server, const char *problem);

#endif
