/* Byte strings that grow. */
#include "afl-plugin/mutator/buffer.h"

#include <closurex.h>

void *make_room(void *block, size_t *room, size_t count, size_t item_size) {
  if (block && count <= *room) return block;
  *room = 2 * count + 16;
  block = reallocarray(block, *room, item_size);
  if (!block) closurex_give_up("the mutator ran out of memory", 71);
  return block;
}

void buffer_replace(struct buffer *buffer, size_t offset, size_t size, struct span with) {
  size_t tail = buffer->size - offset - size;
  buffer->size = offset + with.size + tail;
  buffer->bytes = make_room(buffer->bytes, &buffer->room, buffer->size, 1);
  memmove(buffer->bytes + offset + with.size, buffer->bytes + offset + size, tail);
  if (with.size) memcpy(buffer->bytes + offset, with.bytes, with.size);
}
