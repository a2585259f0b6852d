// A daemon's address and the framing of its inputs.
#include "afl-plugin/cli/common/protocol.h"

#include "afl-plugin/cli/common/fail.h"

static const char *given_or(const char *given, const char *variable, const char *otherwise) {
  const char *value = getenv(variable);
  return given ? given : value && *value ? value : otherwise;
}

struct protocol read_protocol(const char *connect, const char *messages) {
  struct protocol protocol = {.address_text = given_or(connect, "CLOSUREX_CONNECT", NULL),
                              .framing_text = given_or(messages, "CLOSUREX_MESSAGES", "lines")};
  if (protocol.address_text && !connect_parse(&protocol.address, protocol.address_text))
    fail("%s is '%s', but must be " CONNECT_HELP, connect ? "--connect" : "CLOSUREX_CONNECT",
         protocol.address_text);
  if (!closurex_parse_framing(&protocol.framing, protocol.framing_text))
    fail("'%s' is no framing: %s" CLOSUREX_FRAMING_HELP, protocol.framing_text,
         messages ? "--messages or " : "");
  return protocol;
}
