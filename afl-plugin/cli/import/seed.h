// What a conversation's client sent, as one input.
#ifndef CLOSUREX_IMPORT_SEED_H
#define CLOSUREX_IMPORT_SEED_H

#include <closurex.h>

#include "afl-plugin/cli/import/conversations.h"

enum { LONGEST_SEED = 1 << 20 }; // afl-fuzz reads no more

struct seed {
  uint8_t *data; // the caller frees it
  size_t size;
  const char *flaw;  // why it is less than the client sent, or NULL
  bool does_not_fit; // the framing cannot hold one of its datagrams
};

struct seed make_seed(const struct conversation *conversation, int client,
                      const struct closurex_framing *framing);

#endif
