/* Mutations inside one message. With AFL_CUSTOM_MUTATOR_ONLY they stand in for AFL++'s havoc, so
 * they serve both binary fields and text: bits, integers, blocks, words and decimal numbers. */
#include "afl-plugin/mutator/bytes.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_RUN = 4096 };

/* One change in the making. `at` is a byte of the message, or its end. */
struct edit {
  struct buffer *message;
  size_t at;
  struct span donor;
  const struct dictionary *dictionary;
  struct random *random;
};

static size_t bytes_left(const struct edit *edit) { return edit->message->size - edit->at; }

static void insert(const struct edit *edit, struct span with) {
  buffer_replace(edit->message, edit->at, 0, with);
}

static void overwrite(const struct edit *edit, struct span with) {
  size_t covered = with.size < bytes_left(edit) ? with.size : bytes_left(edit);
  buffer_replace(edit->message, edit->at, covered, with);
}

static void insert_or_overwrite(const struct edit *edit, struct span with) {
  (one_in(edit->random, 2) ? insert : overwrite)(edit, with);
}

/* From 1 to `limit`, mostly short; 0 if `limit` is. */
static size_t block_size(struct random *random, size_t limit) {
  size_t scale = (size_t)4 << random_below(random, one_in(random, 16) ? 11 : 4);
  return limit ? 1 + random_below(random, scale < limit ? scale : limit) : 0;
}

/* A power of two up to 2^bits, or a neighbour of one, of either sign. */
static uint64_t edge_value(struct random *random, size_t bits) {
  uint64_t value = ((uint64_t)1 << random_below(random, bits)) + random_below(random, 3) - 1;
  return one_in(random, 4) ? -value : value;
}

static bool in_word(uint8_t byte) { return isalnum(byte) || byte == '_'; }

/* The word that holds, or ends at, the offset `at`. It may be empty. */
static struct span word_around(struct span text, size_t at) {
  size_t start = at;
  while (start && in_word(text.bytes[start - 1])) start--;
  while (at < text.size && in_word(text.bytes[at])) at++;
  return (struct span){text.bytes + start, at - start};
}

static void replace_word(const struct edit *edit, struct span with) {
  struct span word = word_around(buffer_span(edit->message), edit->at);
  buffer_replace(edit->message, (size_t)(word.bytes - edit->message->bytes), word.size, with);
}

/* From the dictionary, or else a word of the donor. */
static struct span pick_token(const struct edit *edit) {
  const struct dictionary *dictionary = edit->dictionary;
  if (dictionary->count && !one_in(edit->random, 3))
    return buffer_span(&dictionary->tokens[random_below(edit->random, dictionary->count)]);
  return word_around(edit->donor, random_below(edit->random, edit->donor.size));
}

static void flip_bit(const struct edit *edit) {
  if (bytes_left(edit)) edit->message->bytes[edit->at] ^= 1U << random_below(edit->random, 8);
}

static void random_byte(const struct edit *edit) {
  bool printable = one_in(edit->random, 2);
  uint8_t byte = random_between(edit->random, printable ? ' ' : 0, printable ? '~' + 1 : 256);
  insert_or_overwrite(edit, (struct span){&byte, 1});
}

/* Takes 1, 2, 4 or 8 bytes as an integer, and nudges it or gives it an edge value. */
static void change_integer(const struct edit *edit) {
  size_t width = (size_t)1 << random_below(edit->random, 4);
  while (width > bytes_left(edit)) width /= 2;
  uint8_t *field = edit->message->bytes + edit->at;
  bool big_endian = one_in(edit->random, 2);
  uint64_t value = 0;
  for (size_t i = 0; i < width; i++) value = value << 8 | field[big_endian ? i : width - 1 - i];
  if (one_in(edit->random, 2))
    value += random_below(edit->random, 65) - 32;
  else
    value = edge_value(edit->random, 8 * width);
  for (size_t i = 0; i < width; i++) field[big_endian ? width - 1 - i : i] = value >> 8 * i;
}

static void write_decimal(const struct edit *edit) {
  struct edit at_digit = *edit;
  while (bytes_left(&at_digit) && !isdigit(edit->message->bytes[at_digit.at])) at_digit.at++;
  char text[24];
  uint64_t value =
      one_in(edit->random, 2) ? random_below(edit->random, 20) : edge_value(edit->random, 64);
  int size = snprintf(text, sizeof text, "%" PRId64, (int64_t)value);
  replace_word(bytes_left(&at_digit) ? &at_digit : edit,
               (struct span){(const uint8_t *)text, (size_t)size});
}

static void delete_block(const struct edit *edit) {
  size_t size = block_size(edit->random, bytes_left(edit));
  buffer_replace(edit->message, edit->at, size, (struct span){0});
}

static void repeat_block(const struct edit *edit) {
  uint8_t run[LONGEST_RUN];
  size_t period = block_size(edit->random, bytes_left(edit));
  if (!period) return;
  size_t size = one_in(edit->random, 2) ? period : block_size(edit->random, sizeof run);
  for (size_t i = 0; i < size; i++) run[i] = edit->message->bytes[edit->at + i % period];
  insert(edit, (struct span){run, size});
}

static void borrow_block(const struct edit *edit) {
  size_t start = random_below(edit->random, edit->donor.size);
  size_t size = block_size(edit->random, edit->donor.size - start);
  insert_or_overwrite(edit, (struct span){edit->donor.bytes + start, size});
}

/* Ends the message as the donor ends. Both are cut between words, which keeps text parsing. */
static void borrow_ending(const struct edit *edit) {
  const uint8_t *from =
      word_around(edit->donor, random_below(edit->random, edit->donor.size)).bytes;
  struct span ending = {from, edit->donor.size - (size_t)(from - edit->donor.bytes)};
  edit->message->size =
      (size_t)(word_around(buffer_span(edit->message), edit->at).bytes - edit->message->bytes);
  buffer_append(edit->message, ending);
}

static void put_token(const struct edit *edit) { insert_or_overwrite(edit, pick_token(edit)); }

static void token_for_word(const struct edit *edit) { replace_word(edit, pick_token(edit)); }

/* Adds a token as a word of its own. */
static void token_before_word(const struct edit *edit) {
  struct edit at_word = *edit;
  at_word.at =
      (size_t)(word_around(buffer_span(edit->message), edit->at).bytes - edit->message->bytes);
  insert(&at_word, (struct span){(const uint8_t *)" ", 1});
  insert(&at_word, pick_token(edit));
}

void mutate_bytes(struct buffer *message, struct span donor, const struct dictionary *dictionary,
                  struct random *random) {
  static void (*const changes[])(const struct edit *) = {
      flip_bit,     random_byte,    change_integer, write_decimal,
      delete_block, repeat_block,   borrow_block,   borrow_ending,
      put_token,    token_for_word, token_for_word, token_before_word};
  struct edit edit = {message, random_below(random, message->size + 1), donor, dictionary, random};
  changes[random_below(random, sizeof changes / sizeof *changes)](&edit);
}
