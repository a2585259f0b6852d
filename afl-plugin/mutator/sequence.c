/* An input as a list of messages. The framing itself is closurex.h's. */
#include "afl-plugin/mutator/sequence.h"

void sequence_insert(struct sequence *sequence, size_t index, struct span message) {
  sequence->messages =
      make_room(sequence->messages, &sequence->room, sequence->count + 1, sizeof message);
  struct span *place = sequence->messages + index;
  if (index < sequence->count) memmove(place + 1, place, (sequence->count - index) * sizeof *place);
  *place = message;
  sequence->count++;
}

void sequence_remove(struct sequence *sequence, size_t index, size_t count) {
  struct span *place = sequence->messages + index;
  sequence->count -= count;
  memmove(place, place + count, (sequence->count - index) * sizeof *place);
}

void sequence_split(struct sequence *sequence, const struct closurex_framing *framing,
                    struct span input) {
  struct closurex_frame frame = {0};
  sequence->count = 0;
  while (closurex_find_frame(framing, input.bytes, input.size, frame.end, &frame)) {
    size_t size = frame.end - frame.start - (frame.complete ? framing->delimiter_size : 0);
    sequence_insert(sequence, sequence->count, (struct span){input.bytes + frame.start, size});
  }
}

static void append_with_length(const struct closurex_framing *framing, struct span message,
                               struct buffer *out) {
  size_t width = framing->length_size;
  size_t longest = ((size_t)1 << 8 * width) - 1;
  uint8_t field[4];
  if (message.size > longest) message.size = longest;
  for (size_t i = 0; i < width; i++)
    field[framing->big_endian ? width - 1 - i : i] = (uint8_t)(message.size >> 8 * i);
  buffer_append(out, (struct span){field, width});
  buffer_append(out, message);
}

void sequence_join(const struct sequence *sequence, const struct closurex_framing *framing,
                   struct buffer *out) {
  for (size_t i = 0; i < sequence->count; i++) {
    if (framing->length_size) {
      append_with_length(framing, sequence->messages[i], out);
    } else {
      buffer_append(out, sequence->messages[i]);
      buffer_append(out, (struct span){framing->delimiter, framing->delimiter_size});
    }
  }
}
