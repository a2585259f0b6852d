// A daemon's address and the framing of its inputs, from options or else from the environment.
#ifndef CLOSUREX_CLI_PROTOCOL_H
#define CLOSUREX_CLI_PROTOCOL_H

#include "afl-plugin/common/connect.h"

struct protocol {
  const char *address_text; // NULL if none was given
  const char *framing_text;
  struct connect_address address;
  struct closurex_framing framing;
};

// The arguments are the values of --connect and --messages, or NULL. Fails with a message.
struct protocol read_protocol(const char *connect, const char *messages);

#endif
