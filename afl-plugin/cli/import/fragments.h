// Puts fragmented IP packets together again.
#ifndef CLOSUREX_IMPORT_FRAGMENTS_H
#define CLOSUREX_IMPORT_FRAGMENTS_H

#include "afl-plugin/cli/import/packet.h"

enum { MOST_UNFINISHED = 64 };

// Starts as {0}.
struct fragments {
  struct unfinished *packets[MOST_UNFINISHED];
  size_t started, finished;
};

// Whether the packet is whole, or has become so. Its payload is then good until the next call.
bool make_whole(struct fragments *fragments, struct packet *packet);
// How many packets never became whole. Releases everything.
size_t finish_fragments(struct fragments *fragments);

#endif
