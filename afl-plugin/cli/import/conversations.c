// Sorts packets into conversations.
#include "afl-plugin/cli/import/conversations.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/quit.h"

// Far more than a seed can hold, even if most of it is sent again.
enum { MOST_KEPT = 16 << 20, FIRST_PASSING_PORT = 32768, LOOK_BACK = 4096 };

static int compare_ends(const struct endpoint *left, const struct endpoint *right) {
  return memcmp(left, right, sizeof *left);
}

static const struct endpoint *end_of(const struct conversation *conversation, bool higher) {
  const struct side *sides = conversation->sides;
  return &sides[(compare_ends(&sides[0].endpoint, &sides[1].endpoint) > 0) != higher].endpoint;
}

static int compare(const void *one, const void *other) {
  const struct conversation *left = one, *right = other;
  return (left->protocol - right->protocol)
             ?: compare_ends(end_of(left, false), end_of(right, false))
             ?: compare_ends(end_of(left, true), end_of(right, true));
}

static struct side *sender_of(struct conversation *conversation, const struct packet *packet) {
  return &conversation->sides[compare_ends(&conversation->sides[0].endpoint, &packet->from) != 0];
}

// A later connection may have the same ports. A SYN that is merely repeated or late is near the
// data that it belongs to.
static bool starts_another(struct conversation *conversation, const struct packet *packet) {
  const struct side *side = sender_of(conversation, packet);
  if ((packet->flags & (TH_SYN | TH_ACK)) != TH_SYN) return false;
  if (side->has_start) return side->start != packet->sequence + 1;
  return side->count && side->pieces[0].sequence - packet->sequence > MOST_KEPT;
}

static struct conversation *find(struct conversations *all, const struct packet *packet) {
  struct conversation key = {
      packet->protocol, {{.endpoint = packet->from}, {.endpoint = packet->to}}, -1, NULL};
  struct conversation **node = tsearch(&key, &all->latest, compare);
  if (!node) fail_out_of_memory();
  if (*node != &key && !starts_another(*node, packet)) return *node;
  *node = allocate(1, sizeof key);
  **node = key;
  *(all->last ? &all->last->next : &all->first) = *node;
  return all->last = *node;
}

static uint32_t bit_of_link(struct side *side, uint32_t link) {
  size_t place = 0;
  while (place < side->link_count && side->links[place] != link) place++;
  if (place == side->link_count && place < MOST_LINKS) side->links[side->link_count++] = link;
  return 1U << place;
}

// A capture on several interfaces holds a packet once for each that it crossed, and Wireshark saves
// each interface's in bursts. A client may also send the same datagram again.
static bool was_seen_elsewhere(struct side *side, const struct packet *packet) {
  uint32_t link = bit_of_link(side, packet->link);
  for (size_t i = side->count > LOOK_BACK ? side->count - LOOK_BACK : 0;
       side->link_count > 1 && i < side->count; i++) {
    struct piece *piece = &side->pieces[i];
    if (piece->id == packet->id && !(piece->seen_on & link) &&
        piece->size == packet->payload.size &&
        !memcmp(piece->data, packet->payload.data, piece->size)) {
      piece->seen_on |= link;
      return true;
    }
  }
  return false;
}

static void keep(struct side *side, const struct packet *packet, uint32_t sequence) {
  struct bytes payload = packet->payload;
  if (side->kept > MOST_KEPT) return;
  if (!(side->count & (side->count + 1)))
    side->pieces = reallocate(side->pieces, 2 * side->count + 1, sizeof *side->pieces);
  side->pieces[side->count++] =
      (struct piece){memcpy(allocate(payload.size + 1, 1), payload.data, payload.size),
                     payload.size,
                     payload.sent,
                     sequence,
                     packet->acknowledged,
                     packet->id,
                     bit_of_link(side, packet->link)};
  side->kept += payload.size;
}

void add_packet(struct conversations *all, const struct packet *packet) {
  struct conversation *conversation = find(all, packet);
  struct side *side = sender_of(conversation, packet);
  if (packet->protocol == IPPROTO_UDP) {
    if (!was_seen_elsewhere(side, packet)) keep(side, packet, 0);
    return;
  }
  if (packet->flags & TH_RST) return;
  uint32_t sequence = packet->sequence + !!(packet->flags & TH_SYN);
  if (packet->flags & TH_SYN) {
    bool is_answer = packet->flags & TH_ACK;
    conversation->opener = (side != conversation->sides) != is_answer;
    struct side *client = &conversation->sides[conversation->opener];
    if (!client->has_start || !is_answer)
      client->start = is_answer ? packet->acknowledged : sequence;
    client->has_start = true;
  }
  if (packet->flags & TH_FIN) {
    side->has_end = true;
    side->end = sequence + (uint32_t)packet->payload.sent;
  }
  if (packet->payload.sent) keep(side, packet, sequence);
}

int client_side(const struct conversation *conversation, unsigned port) {
  unsigned first = conversation->sides[0].endpoint.port,
           second = conversation->sides[1].endpoint.port;
  int client = conversation->opener;
  if (client < 0 && port)
    client = second != port;
  else if (client < 0)
    client = conversation->protocol == IPPROTO_TCP
                 ? first < second
                 : first < FIRST_PASSING_PORT && second >= FIRST_PASSING_PORT;
  return !port || conversation->sides[!client].endpoint.port == port ? client : -1;
}

static void leave(void *node) { (void)node; }

void free_conversations(struct conversations *all) {
  tdestroy(all->latest, leave);
  for (struct conversation *at = all->first, *next = NULL; at; at = next) {
    next = at->next;
    for (struct side *side = at->sides; side < at->sides + 2; side++) {
      for (size_t i = 0; i < side->count; i++) free(side->pieces[i].data);
      free(side->pieces);
    }
    free(at);
  }
}
