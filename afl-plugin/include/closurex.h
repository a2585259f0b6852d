/* For harness writers: where runs start and end, and the input as a sequence of messages.
 *
 * The header needs no library and no #ifdef, in C (from C89) and in C++. Built by a compiler that
 * does not fuzz, the harness runs once, on standard input. */
#ifndef CLOSUREX_H
#define CLOSUREX_H

#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Marks a global that keeps its value from one run in place to the next. */
#ifdef __clang__
#define CLOSUREX_KEEP __attribute__((annotate("closurex.keep")))
#else
#define CLOSUREX_KEEP
#endif

/* Runs start here. Call it once, after set-up, before the first message and any thread. */
static __inline__ void closurex_snapshot(void);

/* Ends this run, from any depth, as no crash. Streams are flushed; exit handlers do not run.
 * AFL++ takes the statuses 23 and 86 for sanitizer reports, so those two become 1. */
static __inline__ void closurex_end_run(int status) __attribute__((noreturn));

/* Gives the input's next message and returns 1, or returns 0 at the input's end. The message is a
 * block of exactly that size, valid until the next call. CLOSUREX_MESSAGES picks the framing. */
static __inline__ int closurex_next_message(const uint8_t **data, size_t *size);

/* Nothing below is part of the interface. */

/* The helpers are all folded into one function that AFL++ leaves uninstrumented, as it does any
 * symbol that starts with "ign.", so that finding a message adds no edges. */
#define CLOSUREX_HELPER static __inline__ __attribute__((always_inline, unused))
#if defined(__clang__) && __clang_major__ >= 13
#define CLOSUREX_NO_COVERAGE __attribute__((noinline, unused, no_sanitize("coverage")))
#else
#define CLOSUREX_NO_COVERAGE __attribute__((noinline, unused))
#endif

#define CLOSUREX_FRAMING_HELP                                                                      \
  "CLOSUREX_MESSAGES must be lines, delimiter:TEXT (1 to 16 bytes; escapes \\n \\r \\t \\\\ "      \
  "\\xNN) or length:TYPE (u8, u16le, u16be, u32le, u32be)"

/* Exactly one of delimiter_size and length_size is not 0. */
struct closurex_framing {
  size_t delimiter_size;
  size_t length_size;
  int big_endian;
  uint8_t delimiter[16];
};

/* A message's place in the input. It is complete unless the input's end cut it off. */
struct closurex_frame {
  size_t start;
  size_t end;
  int complete;
};

/* Returns what follows `word` in `text`, or NULL if `text` does not start with it. */
CLOSUREX_HELPER const char *closurex_after(const char *text, const char *word) {
  for (; *word; text++, word++)
    if (*text != *word) return NULL;
  return text;
}

CLOSUREX_HELPER int closurex_hex_digit(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
  return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

/* Takes one byte, plain or escaped, off the front of `*text`. Returns -1 for a bad escape. */
CLOSUREX_HELPER int closurex_unescape(const char **text) {
  const char *at = *text;
  *text += at[0] == '\\' && at[1] ? 2 : 1;
  if (at[0] != '\\') return at[0] & 0xff;
  if (at[1] == 'n') return '\n';
  if (at[1] == 'r') return '\r';
  if (at[1] == 't') return '\t';
  if (at[1] == '\\' || at[1] == '"') return at[1];
  if (at[1] != 'x' || closurex_hex_digit(at[2]) < 0 || closurex_hex_digit(at[3]) < 0) return -1;
  *text += 2;
  return closurex_hex_digit(at[2]) * 16 + closurex_hex_digit(at[3]);
}

CLOSUREX_HELPER int closurex_parse_delimiter(struct closurex_framing *framing, const char *text) {
  while (*text) {
    int byte = closurex_unescape(&text);
    if (byte < 0 || framing->delimiter_size == sizeof framing->delimiter) return 0;
    framing->delimiter[framing->delimiter_size++] = (uint8_t)byte;
  }
  return framing->delimiter_size > 0;
}

CLOSUREX_HELPER int closurex_parse_length(struct closurex_framing *framing, const char *type) {
  const char *order = closurex_after(type, "u8");
  framing->length_size = order ? 1 : type[0] && type[1] == '1' ? 2 : 4;
  if (order) return !*order;
  order = closurex_after(type, framing->length_size == 2 ? "u16" : "u32");
  if (!order) return 0;
  framing->big_endian = order[0] == 'b';
  order = closurex_after(order, framing->big_endian ? "be" : "le");
  return order && !*order;
}

/* Reads the value of CLOSUREX_MESSAGES, which may be NULL. Returns 0 if it is not valid. */
CLOSUREX_HELPER int closurex_parse_framing(struct closurex_framing *framing, const char *setting) {
  const char *rest = setting && *setting ? closurex_after(setting, "lines") : "";
  framing->delimiter_size = framing->length_size = 0;
  framing->big_endian = 0;
  if (rest) return !*rest && closurex_parse_delimiter(framing, "\n");
  rest = closurex_after(setting, "delimiter:");
  if (rest) return closurex_parse_delimiter(framing, rest);
  rest = closurex_after(setting, "length:");
  return rest && closurex_parse_length(framing, rest);
}

CLOSUREX_HELPER void closurex_find_delimiter(const struct closurex_framing *framing,
                                             const uint8_t *input, struct closurex_frame *frame) {
  size_t at;
  for (at = frame->start; frame->end - at >= framing->delimiter_size; at++) {
    size_t same = 0;
    while (same < framing->delimiter_size && input[at + same] == framing->delimiter[same]) same++;
    if (same == framing->delimiter_size) {
      frame->end = at + same;
      frame->complete = 1;
      return;
    }
  }
}

CLOSUREX_HELPER void closurex_read_length(const struct closurex_framing *framing,
                                          const uint8_t *field, struct closurex_frame *frame) {
  size_t length = 0;
  size_t i;
  for (i = 0; i < framing->length_size; i++)
    length = length << 8 | field[framing->big_endian ? i : framing->length_size - 1 - i];
  frame->complete = length <= frame->end - frame->start;
  if (frame->complete) frame->end = frame->start + length;
}

/* Finds the message at `offset`, or returns 0 if there is none. A delimiter is part of its message
 * and a length is not. A complete message depends on no byte past its end. */
CLOSUREX_HELPER int closurex_find_frame(const struct closurex_framing *framing,
                                        const uint8_t *input, size_t size, size_t offset,
                                        struct closurex_frame *frame) {
  if (offset >= size || size - offset < framing->length_size) return 0;
  frame->start = offset + framing->length_size;
  frame->end = size;
  frame->complete = 0;
  if (framing->length_size)
    closurex_read_length(framing, input + offset, frame);
  else
    closurex_find_delimiter(framing, input, frame);
  return 1;
}

/* A snapshot taken at a boundary serves every input with the same first `consumed` bytes, so until
 * `ended` is set nothing here may depend on the rest of the input, or on its size. */
struct closurex_cursor {
  struct closurex_framing framing;
  size_t consumed;
  int ended;
  uint8_t *message;
  uint8_t *standard_input; /* only when no fuzzer hands over the input */
  size_t standard_input_size;
};

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
/* Weak, so that all files of a program share one cursor and the runtime need not be there. */
#define CLOSUREX_SHARED __attribute__((weak, visibility("default")))
extern struct closurex_cursor __closurex_cursor;
CLOSUREX_SHARED struct closurex_cursor __closurex_cursor;
CLOSUREX_SHARED int __closurex_input(const uint8_t **data, size_t *size);
CLOSUREX_SHARED void __closurex_boundary(size_t consumed);
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

CLOSUREX_HELPER __attribute__((noreturn)) void closurex_give_up(const char *why, int status) {
  (void)fprintf(stderr, "closurex: %s\n", why);
  _exit(status);
}

CLOSUREX_HELPER uint8_t *closurex_resize(uint8_t *block, size_t size) {
  block = (uint8_t *)realloc(block, size);
  if (!block) closurex_give_up("no memory is left for the input", 71);
  return block;
}

/* The buffer starts large so that malloc maps it apart, and the heap lies as in a campaign. */
CLOSUREX_HELPER void closurex_read_standard_input(struct closurex_cursor *cursor) {
  size_t room = 0;
  for (;;) {
    size_t used = cursor->standard_input_size;
    ssize_t got;
    if (used == room) {
      room = room ? 2 * room : (size_t)1 << 18;
      cursor->standard_input = closurex_resize(cursor->standard_input, room);
    }
    got = read(STDIN_FILENO, cursor->standard_input + used, room - used);
    if (got == 0) return;
    if (got > 0)
      cursor->standard_input_size += (size_t)got;
    else if (errno != EINTR)
      closurex_give_up("cannot read messages from standard input; is it closed?", 74);
  }
}

CLOSUREX_HELPER const uint8_t *closurex_whole_input(struct closurex_cursor *cursor, size_t *size) {
  const uint8_t *input = NULL;
  if (!cursor->standard_input) {
    if (__closurex_boundary) __closurex_boundary(cursor->consumed);
    if (__closurex_input && __closurex_input(&input, size)) return input;
    closurex_read_standard_input(cursor);
  }
  *size = cursor->standard_input_size;
  return cursor->standard_input;
}

/* An empty message points just past a block of one byte, so that ASan sees any read of it. */
CLOSUREX_HELPER const uint8_t *closurex_copy_out(struct closurex_cursor *cursor,
                                                 const uint8_t *bytes, size_t size) {
  cursor->message = closurex_resize(NULL, size ? size : 1);
  memcpy(cursor->message, bytes, size);
  return size ? cursor->message : cursor->message + 1;
}

CLOSUREX_HELPER int closurex_advance(struct closurex_cursor *cursor, const uint8_t **data,
                                     size_t *size) {
  struct closurex_frame frame;
  size_t input_size = 0;
  const uint8_t *input = closurex_whole_input(cursor, &input_size);
  cursor->ended = 1;
  if (!closurex_find_frame(&cursor->framing, input, input_size, cursor->consumed, &frame)) return 0;
  cursor->ended = !frame.complete;
  cursor->consumed = frame.end;
  *size = frame.end - frame.start;
  *data = closurex_copy_out(cursor, input + frame.start, *size);
  return 1;
}

static int closurex_take_message(const uint8_t **data,
                                 size_t *size) __asm__("ign.closurex_take_message");
CLOSUREX_NO_COVERAGE static int closurex_take_message(const uint8_t **data, size_t *size) {
  struct closurex_cursor *cursor = &__closurex_cursor;
  int saved_errno = errno;
  int found;
  if (!cursor->consumed && !closurex_parse_framing(&cursor->framing, getenv("CLOSUREX_MESSAGES")))
    closurex_give_up(CLOSUREX_FRAMING_HELP, 78);
  free(cursor->message);
  cursor->message = NULL;
  found = !cursor->ended && closurex_advance(cursor, data, size);
  errno = saved_errno;
  return found;
}

static __inline__ int closurex_next_message(const uint8_t **data, size_t *size) {
  return closurex_take_message(data, size);
}

static __inline__ void closurex_snapshot(void) {
#ifdef __AFL_HAVE_MANUAL_CONTROL
  __AFL_INIT();
#endif
}

static __inline__ void closurex_end_run(int status) {
  (void)fflush(NULL);
  _exit((status & 0xff) == 23 || (status & 0xff) == 86 ? 1 : status);
}

#ifdef __cplusplus
}
#endif

#endif
