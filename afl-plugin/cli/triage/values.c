// JSON values as triage uses them.
#include "afl-plugin/cli/triage/values.h"

#include <sha2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"

json_t *json_exact(const char *text) {
  if (!text) return json_null();
  json_t *value = json_string(text);
  if (value) return value;
  size_t length = strlen(text);
  char *hex = allocate(length + 1, 2);
  for (size_t i = 0; i < length; i++) snprintf(hex + 2 * i, 3, "%02x", (unsigned char)text[i]);
  value = json_pack("{ss}", "hex", hex);
  free(hex);
  return value;
}

json_t *json_exact_list(const struct strings *list) {
  json_t *array = json_array();
  for (size_t i = 0; i < list->count; i++) json_array_append_new(array, json_exact(list->items[i]));
  return array;
}

char *exact_text(const json_t *value) {
  if (json_is_string(value)) return copy_string(json_string_value(value));
  const char *hex = text_at(value, "hex");
  size_t digits = strlen(hex);
  if (digits == 0 || digits % 2 || strspn(hex, "0123456789abcdef") != digits) return NULL;
  char *text = allocate(digits / 2 + 1, 1);
  for (size_t i = 0; i < digits; i += 2)
    text[i / 2] = (char)strtoul((char[]){hex[i], hex[i + 1], '\0'}, NULL, 16);
  if (strlen(text) == digits / 2) return text;
  free(text);
  return NULL;
}

bool exact_list(const json_t *value, struct strings *list) {
  for (size_t i = 0; i < json_array_size(value); i++) {
    char *text = exact_text(json_array_get(value, i));
    if (!text) return false;
    strings_add(list, text);
  }
  return json_is_array(value);
}

json_int_t number_at(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

bool flag_at(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  return json_is_true(value);
}

bool text_is(const json_t *object, const char *key, const char *text) {
  return strcmp(text_at(object, key), text) == 0;
}

bool array_holds(const json_t *array, const json_t *value) {
  for (size_t i = 0; i < json_array_size(array); i++)
    if (json_equal(json_array_get(array, i), value)) return true;
  return false;
}

void array_add_once(json_t *array, json_t *value) {
  if (!array_holds(array, value)) json_array_append(array, value);
  json_decref(value);
}

char *digest_json(const json_t *value) {
  char *text = json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY);
  if (!text) fail_out_of_memory();
  char hex[SHA256_DIGEST_STRING_LENGTH];
  SHA256Data((const uint8_t *)text, strlen(text), hex);
  free(text);
  return copy_string(hex);
}

char *digest_file(const char *path) {
  char hex[SHA256_DIGEST_STRING_LENGTH];
  return is_file(path) && SHA256File(path, hex) ? copy_string(hex) : NULL;
}
