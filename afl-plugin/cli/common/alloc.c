// Allocation that never returns NULL, and a growing list of strings.
#include "afl-plugin/cli/common/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/quit.h"

static void *checked(void *block) {
  if (!block) fail_out_of_memory();
  return block;
}

void *allocate(size_t count, size_t size) { return checked(calloc(count ? count : 1, size)); }

void *reallocate(void *block, size_t count, size_t size) {
  return checked(reallocarray(block, count ? count : 1, size));
}

char *copy_string(const char *text) { return checked(strdup(text)); }

char *format_list(const char *pattern, va_list arguments) {
  char *text = NULL;
  if (vasprintf(&text, pattern, arguments) < 0) fail_out_of_memory();
  return text;
}

char *format(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  char *text = format_list(pattern, arguments);
  va_end(arguments);
  return text;
}

void strings_add(struct strings *list, char *text) {
  // The room doubles whenever the count reaches a power of two.
  if ((list->count & (list->count - 1)) == 0)
    list->items = reallocate(list->items, 2 * list->count + 2, sizeof(char *));
  list->items[list->count++] = text;
  list->items[list->count] = NULL;
}

void strings_add_all(struct strings *list, ...) {
  va_list words;
  va_start(words, list);
  for (const char *word = NULL; (word = va_arg(words, const char *));)
    strings_add(list, copy_string(word));
  va_end(words);
}

bool strings_contain(const struct strings *list, const char *text) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->items[i], text) == 0) return true;
  return false;
}

static int compare_strings(const void *left, const void *right) {
  return strcmp(*(char *const *)left, *(char *const *)right);
}

void strings_sort(struct strings *list) {
  if (list->count) qsort(list->items, list->count, sizeof(char *), compare_strings);
}

void strings_free(struct strings *list) {
  for (size_t i = 0; i < list->count; i++) free(list->items[i]);
  free(list->items);
  *list = (struct strings){0};
}
