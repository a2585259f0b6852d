// Small helpers for reports that are built as JSON and then printed as text.
#include "afl-plugin/cli/common/json_fields.h"

#include <stdlib.h>

#include "afl-plugin/cli/common/alloc.h"

json_t *json_count(uint64_t count) { return json_integer((json_int_t)count); }

const char *text_at(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : "";
}

unsigned long long count_at(const json_t *object, const char *key) {
  return (unsigned long long)json_integer_value(json_object_get(object, key));
}

double decimal_at(const json_t *object, const char *key) {
  return json_number_value(json_object_get(object, key));
}

char *join_texts(const json_t *array, size_t most) {
  size_t count = json_array_size(array);
  char *joined = copy_string("");
  for (size_t i = 0; i < count && i <= most; i++) {
    const char *text = json_string_value(json_array_get(array, i));
    char *longer = i == most ? format("%s and %zu more", joined, count - most)
                             : format("%s%s%s", joined, i ? ", " : "", text);
    free(joined);
    joined = longer;
  }
  return joined;
}
