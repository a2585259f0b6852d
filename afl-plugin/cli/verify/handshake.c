// The exchange with which a fork server starts: one word of options up to AFL++ 4.10c, and a
// versioned dialogue since 4.20c.
#include "afl-plugin/cli/verify/handshake.h"

#include "afl-plugin/cli/common/alloc.h"

#define OLD_HAS_OPTIONS 0x80000001U
#define OLD_MAP_SIZE 0x40000000U
#define OLD_DICTIONARY 0x10000000U
#define OLD_SHARED_INPUT 0x01000000U
#define OLD_SIZE_BITS 0x00fffffeU
#define OLD_ERROR 0xf800008fU

#define NEW_HELLO 0x41464c00U // its last byte is the version
#define NEW_MAP_SIZE 0x1U
#define NEW_SHARED_INPUT 0x2U
#define NEW_DICTIONARY 0x800U
#define NEW_ERROR 0xeffe0000U

enum { KNOWN_VERSION = 1, ERROR_MAP_TOO_SMALL = 1 };

static void skip_dictionary(struct server *server) {
  char chunk[4096];
  for (size_t left = server_receive(server, "the size of its dictionary"); left;) {
    size_t size = left < sizeof chunk ? left : sizeof chunk;
    server_receive_bytes(server, chunk, size, "its dictionary");
    left -= size;
  }
}

static void shake_old(struct server *server, uint32_t hello) {
  if ((hello & OLD_HAS_OPTIONS) != OLD_HAS_OPTIONS) return;
  if (hello & OLD_MAP_SIZE && hello & OLD_SIZE_BITS)
    server->map_size = ((hello & OLD_SIZE_BITS) >> 1) + 1;
  server->shared_input = hello & OLD_SHARED_INPUT;
  uint32_t wishes = hello & (OLD_SHARED_INPUT | OLD_DICTIONARY);
  if (wishes) server_send(server, OLD_HAS_OPTIONS | wishes);
  if (wishes & OLD_DICTIONARY) skip_dictionary(server);
}

static void shake_new(struct server *server, uint32_t hello) {
  if (hello != (NEW_HELLO | KNOWN_VERSION))
    server_fail(server, format("speaks version %u of the fork server protocol, and this closurex "
                               "knows only version %d",
                               hello & 0xff, KNOWN_VERSION));
  server_send(server, ~hello);
  uint32_t options = server_receive(server, "its options");
  server->shared_input = options & NEW_SHARED_INPUT;
  if (options & NEW_MAP_SIZE) server->map_size = server_receive(server, "the size of its map");
  if (options & NEW_DICTIONARY) skip_dictionary(server);
  if (server_receive(server, "the end of its handshake") != hello)
    server_fail(server, "ended its handshake with an unknown word");
}

static uint32_t error_code(uint32_t hello) {
  if ((hello & 0xffff0000U) == NEW_ERROR) return hello & 0xffff;
  return (hello & 0xff0000ffU) == OLD_ERROR ? hello >> 8 & 0xffff : 0;
}

bool shake_hands(struct server *server) {
  uint32_t hello = server_receive(server, "a fork server handshake");
  uint32_t error = error_code(hello);
  if (error == ERROR_MAP_TOO_SMALL) return false;
  if (error)
    server_fail(server, format("could not set up its coverage map: AFL++ error %u", error));
  if ((hello & ~0xffU) == NEW_HELLO)
    shake_new(server, hello);
  else
    shake_old(server, hello);
  return server->map_size <= server->target->map_capacity;
}
