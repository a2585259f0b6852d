// Arbitrary bytes as text that is safe on a terminal and valid in JSON.
#ifndef CLOSUREX_CLI_TEXT_H
#define CLOSUREX_CLI_TEXT_H

#include <jansson.h>
#include <stdbool.h>
#include <stddef.h>

// A new string with control characters and bytes that are not UTF-8 written as \xNN.
char *printable(const char *text);
char *printable_bytes(const void *data, size_t size);

// A JSON string with bytes that are not UTF-8 written as the four characters \xNN. It is for
// reading: a name that held those four characters gives the same string. NULL gives JSON's null.
json_t *json_text(const char *text);
json_t *json_bytes(const void *data, size_t size);

// Prints `value` on standard output and releases it.
void print_json(json_t *value);

// printf() for one line of a report: escapes as printable() does, and adds the newline.
__attribute__((format(printf, 1, 2))) void print_line(const char *pattern, ...);

bool starts_with(const char *text, const char *prefix);
// How many bytes an editor's UTF-8 byte-order mark takes at the start of `text`: 3, or 0.
size_t byte_order_mark_length(const char *text);

// The ending of a regular noun that follows `count`.
const char *plural(unsigned long long count);

#endif
