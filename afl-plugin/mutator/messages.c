/* Mutations of the messages that follow the boundary: change, insert, drop, repeat, swap, splice.
 */
#include "afl-plugin/mutator/messages.h"

enum { LONGEST_SPLICE = 8, MOST_REPEATS = 16, MOST_REPEATED_BYTES = 1 << 16 };

static size_t pick_message(struct mutation *mutation) {
  return random_below(&mutation->random, mutation->suffix.count);
}

static size_t pick_gap(struct mutation *mutation) {
  return random_below(&mutation->random, mutation->suffix.count + 1);
}

static const struct sequence *pick_source(struct mutation *mutation) {
  return mutation->other.count && one_in(&mutation->random, 2) ? &mutation->other : mutation->whole;
}

static struct span pick_donor(struct mutation *mutation) {
  const struct sequence *source = pick_source(mutation);
  if (!source->count) return (struct span){(const uint8_t *)"", 0};
  return source->messages[random_below(&mutation->random, source->count)];
}

static void change_message(struct mutation *mutation, size_t index, struct buffer *changed) {
  buffer_set(changed, mutation->suffix.messages[index]);
  do mutate_bytes(changed, pick_donor(mutation), &mutation->dictionary, &mutation->random);
  while (one_in(&mutation->random, 2));
  mutation->suffix.messages[index] = buffer_span(changed);
}

/* A changed copy brings the prefix's kinds of message into play with the prefix held still. */
static void insert_message(struct mutation *mutation, struct buffer *changed) {
  size_t index = pick_gap(mutation);
  sequence_insert(&mutation->suffix, index, pick_donor(mutation));
  if (one_in(&mutation->random, 2)) change_message(mutation, index, changed);
}

static void repeat_message(struct mutation *mutation) {
  size_t index = pick_message(mutation);
  struct span message = mutation->suffix.messages[index];
  bool many = one_in(&mutation->random, 8) && message.size < MOST_REPEATED_BYTES / MOST_REPEATS;
  for (size_t left = many ? 1 + random_below(&mutation->random, MOST_REPEATS) : 1; left; left--)
    sequence_insert(&mutation->suffix, index, message);
}

static void swap_messages(struct mutation *mutation) {
  struct span *first = &mutation->suffix.messages[pick_message(mutation)];
  struct span *second = &mutation->suffix.messages[pick_message(mutation)];
  struct span held = *first;
  *first = *second;
  *second = held;
}

/* Puts a run of another entry's messages in place of a run of these. */
static void splice_messages(struct mutation *mutation) {
  const struct sequence *source = mutation->other.count ? &mutation->other : mutation->whole;
  size_t index = pick_gap(mutation);
  size_t from = random_below(&mutation->random, source->count);
  size_t count = 1 + random_below(&mutation->random, LONGEST_SPLICE);
  size_t after = mutation->suffix.count - index;
  sequence_remove(&mutation->suffix, index, count < after ? count : after);
  for (; count && from < source->count; count--)
    sequence_insert(&mutation->suffix, index++, source->messages[from++]);
}

static void mutate_once(struct mutation *mutation, struct buffer *changed) {
  switch (mutation->suffix.count ? random_below(&mutation->random, 16) : 0) {
  case 0 ... 2: insert_message(mutation, changed); break;
  case 3 ... 4: sequence_remove(&mutation->suffix, pick_message(mutation), 1); break;
  case 5: repeat_message(mutation); break;
  case 6: swap_messages(mutation); break;
  case 7: splice_messages(mutation); break;
  default: change_message(mutation, pick_message(mutation), changed);
  }
}

void mutate_messages(struct mutation *mutation) {
  size_t steps = MOST_STACKED >> random_below(&mutation->random, 4);
  for (size_t step = 0; step < steps; step++) mutate_once(mutation, &mutation->changed[step]);
}

void mutation_free(struct mutation *mutation) {
  for (size_t step = 0; step < MOST_STACKED; step++) free(mutation->changed[step].bytes);
  dictionary_free(&mutation->dictionary);
  free(mutation->suffix.messages);
  free(mutation->other.messages);
}
