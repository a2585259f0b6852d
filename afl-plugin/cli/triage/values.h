// JSON values as triage uses them. Paths and arguments are bytes, so they are stored exactly: as a
// string if they are UTF-8, else as {"hex": "..."}.
#ifndef CLOSUREX_TRIAGE_VALUES_H
#define CLOSUREX_TRIAGE_VALUES_H

#include <jansson.h>
#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/json_fields.h"

// NULL gives JSON's null.
json_t *json_exact(const char *text);
json_t *json_exact_list(const struct strings *list);
// A new string, or NULL if `value` is not exact text.
char *exact_text(const json_t *value);
// Appends to `list`. False if `value` is not an array of exact text.
bool exact_list(const json_t *value, struct strings *list);

// Members of an object. One that is missing or of another type gives 0 or false.
json_int_t number_at(const json_t *object, const char *key);
bool flag_at(const json_t *object, const char *key);
bool text_is(const json_t *object, const char *key, const char *text);

bool array_holds(const json_t *array, const json_t *value);
// Appends `value`, and takes it over, unless the array holds its equal.
void array_add_once(json_t *array, json_t *value);

// SHA-256 in hex, of the value's canonical form or of a file. NULL if that cannot be read.
char *digest_json(const json_t *value);
char *digest_file(const char *path);

#endif
