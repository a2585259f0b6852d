// Small helpers for reports that are built as JSON and then printed as text.
#ifndef CLOSUREX_CLI_JSON_FIELDS_H
#define CLOSUREX_CLI_JSON_FIELDS_H

#include <jansson.h>
#include <stdint.h>

json_t *json_count(uint64_t count);

// A member of `object`; "" or 0 if it is missing or null.
const char *text_at(const json_t *object, const char *key);
unsigned long long count_at(const json_t *object, const char *key);
double decimal_at(const json_t *object, const char *key);

// An array of strings as the new string `a, b, c and 4 more`, with at most `most` of them named.
char *join_texts(const json_t *array, size_t most);

#endif
