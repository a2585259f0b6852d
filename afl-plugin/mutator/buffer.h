/* Byte strings that grow. Running out of memory ends afl-fuzz, as it does in afl-fuzz itself. */
#ifndef CLOSUREX_MUTATOR_BUFFER_H
#define CLOSUREX_MUTATOR_BUFFER_H

#include <stddef.h>
#include <stdint.h>

/* Borrowed bytes. */
struct span {
  const uint8_t *bytes;
  size_t size;
};

/* Starts zeroed. After any call below, `bytes` is not NULL. */
struct buffer {
  uint8_t *bytes;
  size_t size, room;
};

/* Returns `block`, moved if need be, with room for at least `count` items; updates `*room`. */
void *make_room(void *block, size_t *room, size_t count, size_t item_size);

/* Puts `with`, which must lie outside the buffer, in place of the `size` bytes at `offset`. */
void buffer_replace(struct buffer *buffer, size_t offset, size_t size, struct span with);

static inline void buffer_set(struct buffer *buffer, struct span with) {
  buffer_replace(buffer, 0, buffer->size, with);
}

static inline void buffer_append(struct buffer *buffer, struct span with) {
  buffer_replace(buffer, buffer->size, 0, with);
}

static inline struct span buffer_span(const struct buffer *buffer) {
  return (struct span){buffer->bytes, buffer->size};
}

#endif
