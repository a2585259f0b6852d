// What a conversation's client sent, as one input.
#include "afl-plugin/cli/import/seed.h"

#include <netinet/in.h>

#include "afl-plugin/cli/common/alloc.h"

#define TOO_LONG "ends at 1 MiB, the most that afl-fuzz reads"
#define HAS_GAP                                                                                    \
  "ends early, because the capture lacks some of what the client sent; if packets were cut "       \
  "short, capture with tcpdump -s 0"

static size_t longest_message(const struct closurex_framing *framing) {
  return framing->length_size ? (1UL << 8 * framing->length_size) - 1 : LONGEST_SEED;
}

// Returns false if the seed is full. It then holds the message's beginning.
static bool append(struct seed *seed, const struct closurex_framing *framing, const uint8_t *data,
                   size_t size) {
  size_t width = framing->length_size, room = LONGEST_SEED - seed->size;
  bool fits = width + size <= room;
  if (!fits) seed->flaw = TOO_LONG;
  if (room < width) return false;
  if (!fits) size = room - width;
  for (size_t i = 0, rest = size; i < width; i++, rest >>= 8)
    seed->data[seed->size + (framing->big_endian ? width - 1 - i : i)] = (uint8_t)rest;
  seed->size += width;
  memcpy(seed->data + seed->size, data, size);
  seed->size += size;
  return fits;
}

// Only the last message of an input may lack its delimiter.
static bool is_one_message(const struct closurex_framing *framing, const struct piece *piece,
                           bool is_last) {
  struct closurex_frame frame;
  if (framing->length_size) return piece->size <= longest_message(framing);
  return closurex_find_frame(framing, piece->data, piece->size, 0, &frame) &&
         frame.end == piece->size && (frame.complete || is_last);
}

static void add_datagrams(struct seed *seed, const struct side *client,
                          const struct closurex_framing *framing) {
  for (size_t i = 0; i < client->count; i++) {
    const struct piece *piece = &client->pieces[i];
    if (piece->size < piece->sent) seed->flaw = HAS_GAP;
    seed->does_not_fit = !seed->flaw && !is_one_message(framing, piece, i + 1 == client->count);
    if (seed->flaw || seed->does_not_fit || !append(seed, framing, piece->data, piece->size))
      return;
  }
}

// Sequence numbers wrap round, so only their differences count.
static uint32_t start_of(const struct side *client) {
  if (client->has_start) return client->start;
  uint32_t start = client->pieces[0].sequence;
  for (size_t i = 1; i < client->count; i++)
    if ((int32_t)(client->pieces[i].sequence - start) < 0) start = client->pieces[i].sequence;
  return start;
}

struct stream {
  size_t size, known;                // up to the first gap; up to the last byte that was sent
  uint8_t *data, *has, *ends_a_turn; // for each byte, and one more
};

static size_t smaller(size_t left, size_t right) { return left < right ? left : right; }

// Where segments overlap, the first counts. A turn ends where the server's answer says it had got.
static struct stream assemble(const struct side *client, const struct side *server) {
  uint32_t start = start_of(client);
  size_t room = smaller(client->kept, LONGEST_SEED + 1);
  struct stream stream = {0, 0, allocate(room + 1, 1), allocate(room + 1, 1),
                          allocate(room + 1, 1)};
  if (client->has_end && (int32_t)(client->end - start) > 0) stream.known = client->end - start;
  for (const struct piece *piece = client->pieces; piece < client->pieces + client->count;
       piece++) {
    int64_t offset = (int32_t)(piece->sequence - start), end = offset + (int64_t)piece->sent;
    if (end > (int64_t)stream.known) stream.known = (size_t)end;
    for (size_t i = 0; i < piece->size; i++) {
      size_t at = (size_t)offset + i;
      if (at >= room || stream.has[at]) continue;
      stream.data[at] = piece->data[i];
      stream.has[at] = true;
    }
  }
  for (size_t i = 0; i < server->count; i++) {
    uint32_t received = server->pieces[i].acknowledged - start; // which may count a FIN
    stream.ends_a_turn[smaller(received, room)] = true;
    if (!client->has_end && (int32_t)received > (int64_t)stream.known + 1) stream.known = received;
  }
  while (stream.has[stream.size]) stream.size++;
  return stream;
}

static void add_stream(struct seed *seed, const struct side *client, const struct side *server,
                       const struct closurex_framing *framing) {
  struct stream stream = assemble(client, server);
  if (stream.size < stream.known) seed->flaw = HAS_GAP;
  for (size_t start = 0, end = 1; end <= stream.size; end++) {
    if (!stream.ends_a_turn[end] && end < stream.size && end - start < longest_message(framing))
      continue;
    if (!append(seed, framing, stream.data + start, end - start)) break;
    start = end;
  }
  free(stream.data);
  free(stream.has);
  free(stream.ends_a_turn);
}

struct seed make_seed(const struct conversation *conversation, int client,
                      const struct closurex_framing *framing) {
  const struct side *sides = conversation->sides;
  struct seed seed = {.data = reallocate(NULL, LONGEST_SEED, 1)};
  if (conversation->protocol == IPPROTO_UDP)
    add_datagrams(&seed, &sides[client], framing);
  else if (sides[client].count)
    add_stream(&seed, &sides[client], &sides[!client], framing);
  seed.data = reallocate(seed.data, seed.size + 1, 1);
  return seed;
}
