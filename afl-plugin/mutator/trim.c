/* Shortens a new queue entry by whole messages. AFL++'s own trimming breaks the framing and takes
 * up to two thousand runs, none of which can use a snapshot: far more time than the entry's batch.
 * This one tries each sixteenth of the messages once, from the back. */
#include "afl-plugin/mutator/trim.h"

enum { MOST_STEPS = 16 };

size_t trim_begin(struct trim *trim, const struct closurex_framing *framing, struct span input) {
  buffer_set(&trim->kept, input);
  sequence_split(&trim->messages, framing, buffer_span(&trim->kept));
  size_t count = trim->messages.count;
  trim->chunk = (count + MOST_STEPS - 1) / MOST_STEPS;
  trim->step = 0;
  trim->steps = count > 1 ? (count + trim->chunk - 1) / trim->chunk : 0;
  return trim->steps;
}

struct buffer *trim_propose(struct trim *trim, const struct closurex_framing *framing) {
  struct span kept = buffer_span(&trim->kept);
  size_t first = (trim->steps - 1 - trim->step) * trim->chunk;
  sequence_split(&trim->messages, framing, kept);
  size_t start = sequence_offset(&trim->messages, framing, kept, first);
  size_t end = sequence_offset(&trim->messages, framing, kept, first + trim->chunk);
  buffer_set(&trim->tried, kept);
  buffer_replace(&trim->tried, start, end - start, (struct span){0});
  return &trim->tried;
}

size_t trim_settle(struct trim *trim, bool same_coverage) {
  if (same_coverage) buffer_set(&trim->kept, buffer_span(&trim->tried));
  return ++trim->step;
}

void trim_free(struct trim *trim) {
  free(trim->kept.bytes);
  free(trim->tried.bytes);
  free(trim->messages.messages);
}
