// Arbitrary bytes as text that is safe on a terminal and valid in JSON.
#include "afl-plugin/cli/common/text.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/quit.h"

// Decodes one UTF-8 character. Returns its length, or 0 if the bytes are not one.
static size_t decode(const uint8_t *bytes, size_t size, uint32_t *code) {
  static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
  *code = bytes[0];
  if (*code < 0x80) return 1;
  size_t length = (size_t)__builtin_clz(~(*code << 24));
  if (length < 2 || length > 4 || length > size) return 0;
  *code &= 0x7fU >> length;
  for (size_t i = 1; i < length; i++) {
    if ((bytes[i] & 0xc0) != 0x80) return 0;
    *code = *code << 6 | (bytes[i] & 0x3fU);
  }
  bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
  return *code < least[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

static bool is_control(uint32_t code) { return code < 0x20 || (code >= 0x7f && code < 0xa0); }

static char *escape(const uint8_t *bytes, size_t size, bool controls_too) {
  char *text = allocate(size + 1, 4);
  char *end = text;
  for (size_t at = 0; at < size;) {
    uint32_t code = 0;
    size_t length = decode(bytes + at, size - at, &code);
    if (length == 0 || code == 0 || (controls_too && is_control(code))) {
      end += snprintf(end, sizeof "\\xNN", "\\x%02x", bytes[at++]);
    } else {
      end = mempcpy(end, bytes + at, length);
      at += length;
    }
  }
  return text;
}

char *printable_bytes(const void *data, size_t size) { return escape(data, size, true); }

char *printable(const char *text) { return printable_bytes(text, strlen(text)); }

json_t *json_bytes(const void *data, size_t size) {
  char *text = escape(data, size, false);
  json_t *string = json_string(text);
  free(text);
  if (!string) fail_out_of_memory();
  return string;
}

json_t *json_text(const char *text) { return text ? json_bytes(text, strlen(text)) : json_null(); }

void print_json(json_t *value) {
  if (!value) fail_out_of_memory();
  json_dumpf(value, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
  putchar('\n');
  json_decref(value);
}

void print_line(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  char *raw = format_list(pattern, arguments);
  va_end(arguments);
  char *line = printable(raw);
  puts(line);
  free(line);
  free(raw);
}

bool starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

size_t byte_order_mark_length(const char *text) {
  return starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

const char *plural(unsigned long long count) { return count == 1 ? "" : "s"; }
