// Messages, strings, word lists and child processes for the compiler wrapper.
// The wrapper ends by becoming the compiler, so it frees nothing.

#ifndef CLOSUREX_WRAPPER_UTIL_H
#define CLOSUREX_WRAPPER_UTIL_H

#include <stdbool.h>
#include <stddef.h>

// A growing list. Once it has an item, a null pointer follows the last, as exec needs.
struct words {
  char **items;
  size_t count;
};

void add_word(struct words *words, const char *word);

// Adds each non-empty part of `text` between any of the `separators`.
void add_parts(struct words *words, const char *text, const char *separators);

// `list` ends with a null pointer.
bool is_one_of(const char *word, const char *const *list);
#define IS_ONE_OF(word, ...) is_one_of(word, (const char *const[]){__VA_ARGS__, NULL})

// What follows `prefix` in `text`, or null if `text` does not start with it.
const char *after(const char *text, const char *prefix);

__attribute__((format(printf, 1, 2), returns_nonnull)) char *format(const char *pattern, ...);
__attribute__((format(printf, 1, 2), noreturn)) void fail(const char *pattern, ...);

// Runs a command, and returns the start of what it prints on either stream: empty if it could not
// run.
char *output_of(char *const *command, char *const *environment);

// Runs a command with our own descriptors and environment, and returns its exit status.
int status_of(char *const *command);

#endif
