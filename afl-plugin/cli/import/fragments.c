// Puts fragmented IP packets together again. Only the latest few are remembered.
#include "afl-plugin/cli/import/fragments.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"

enum { LONGEST = 1 << 16 };

struct unfinished {
  struct packet first;
  size_t size; // 0 until the last fragment has come
  bool is_finished;
  bool has[LONGEST];
  uint8_t data[LONGEST];
};

static bool belongs_to(const struct packet *fragment, const struct unfinished *whole) {
  return whole && !whole->is_finished && whole->first.id == fragment->id &&
         whole->first.link == fragment->link && whole->first.protocol == fragment->protocol &&
         !memcmp(&whole->first.from, &fragment->from, sizeof fragment->from) &&
         !memcmp(&whole->first.to, &fragment->to, sizeof fragment->to);
}

static struct unfinished *find(struct fragments *fragments, const struct packet *fragment) {
  for (size_t i = 0; i < MOST_UNFINISHED; i++)
    if (belongs_to(fragment, fragments->packets[i])) return fragments->packets[i];
  struct unfinished **place = &fragments->packets[fragments->started++ % MOST_UNFINISHED];
  free(*place);
  *place = allocate(1, sizeof **place);
  (*place)->first = *fragment;
  return *place;
}

bool make_whole(struct fragments *fragments, struct packet *packet) {
  if (!packet->offset && !packet->has_more) return true;
  if (packet->offset + packet->payload.sent > LONGEST) return false;
  struct unfinished *whole = find(fragments, packet);
  memcpy(whole->data + packet->offset, packet->payload.data, packet->payload.size);
  memset(whole->has + packet->offset, true, packet->payload.size);
  if (!packet->has_more) whole->size = packet->offset + packet->payload.sent;
  if (!whole->size || memchr(whole->has, false, whole->size)) return false;
  whole->is_finished = true;
  fragments->finished++;
  packet->payload = (struct bytes){whole->data, whole->size, whole->size};
  return true;
}

size_t finish_fragments(struct fragments *fragments) {
  for (size_t i = 0; i < MOST_UNFINISHED; i++) free(fragments->packets[i]);
  return fragments->started - fragments->finished;
}
