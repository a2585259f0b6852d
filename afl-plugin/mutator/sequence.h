/* An input as a list of messages without their framing, and the way back to bytes. */
#ifndef CLOSUREX_MUTATOR_SEQUENCE_H
#define CLOSUREX_MUTATOR_SEQUENCE_H

#include "afl-plugin/mutator/buffer.h"

#include <closurex.h>

/* Starts zeroed. The messages are borrowed. */
struct sequence {
  struct span *messages;
  size_t count, room;
};

/* Splits `input` exactly as closurex_next_message does. */
void sequence_split(struct sequence *sequence, const struct closurex_framing *framing,
                    struct span input);

/* Appends the messages to `out`, framed. One that is too long for its length field is cut. */
void sequence_join(const struct sequence *sequence, const struct closurex_framing *framing,
                   struct buffer *out);

void sequence_insert(struct sequence *sequence, size_t index, struct span message);
void sequence_remove(struct sequence *sequence, size_t index, size_t count);

/* Where the message numbered `index` starts in `input`, the bytes that were split. */
static inline size_t sequence_offset(const struct sequence *sequence,
                                     const struct closurex_framing *framing, struct span input,
                                     size_t index) {
  if (index >= sequence->count) return sequence->count ? input.size : 0;
  return (size_t)(sequence->messages[index].bytes - input.bytes) - framing->length_size;
}

#endif
