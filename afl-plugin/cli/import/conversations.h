// Sorts packets into conversations: TCP connections, and UDP exchanges between two ports.
#ifndef CLOSUREX_IMPORT_CONVERSATIONS_H
#define CLOSUREX_IMPORT_CONVERSATIONS_H

#include "afl-plugin/cli/import/packet.h"

enum { MOST_LINKS = 8 };

// A segment or a datagram.
struct piece {
  uint8_t *data;
  size_t size, sent;
  uint32_t sequence, acknowledged, id;
  uint32_t seen_on; // a bit for each of its side's links
};

// What one end has sent, in the order of the capture.
struct side {
  struct endpoint endpoint;
  struct piece *pieces;
  size_t count, kept, link_count;
  uint32_t links[MOST_LINKS];
  bool has_start, has_end;
  uint32_t start, end; // the sequence numbers of its first byte, and of its FIN
};

struct conversation {
  int protocol;
  struct side sides[2]; // the first is the one that was heard first
  int opener;           // the side that sent the SYN, or -1
  struct conversation *next;
};

// Starts as {0}.
struct conversations {
  struct conversation *first, *last;
  void *latest; // a tree, by protocol and ports
};

void add_packet(struct conversations *all, const struct packet *packet);
// Which side is the client's. With a `port` that is not 0, -1 unless the server has that port.
int client_side(const struct conversation *conversation, unsigned port);
void free_conversations(struct conversations *all);

#endif
