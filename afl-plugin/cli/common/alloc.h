// Allocation that never returns NULL, and a growing list of strings. Release results with free().
#ifndef CLOSUREX_CLI_ALLOC_H
#define CLOSUREX_CLI_ALLOC_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// `count` zeroed elements of `size` bytes.
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);
// Resizes `block`; new elements are not zeroed.
__attribute__((returns_nonnull)) void *reallocate(void *block, size_t count, size_t size);
__attribute__((returns_nonnull)) char *copy_string(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *format(const char *pattern, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *format_list(const char *pattern,
                                                                         va_list arguments);

// Starts as {0}. Once it holds anything, items[count] is NULL, so `items` serves as an argv.
struct strings {
  char **items;
  size_t count;
};

// Appends `text`, which the list then owns.
void strings_add(struct strings *list, char *text);
// Appends a copy of each word, up to a NULL.
__attribute__((sentinel)) void strings_add_all(struct strings *list, ...);
bool strings_contain(const struct strings *list, const char *text);
// Sorts by bytes, whatever the locale.
void strings_sort(struct strings *list);
void strings_free(struct strings *list);

#endif
