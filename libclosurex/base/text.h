/* Strings without libc. */
#ifndef LIBCLOSUREX_BASE_TEXT_H
#define LIBCLOSUREX_BASE_TEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

size_t cx_length(const char *text);
bool cx_equal(const char *left, const char *right);
/* What follows `prefix` in `text`, or null if `text` does not start with it. */
const char *cx_after(const char *text, const char *prefix);
const char *cx_find(const char *text, const char *part);
/* The value of a variable, or null. */
const char *cx_variable(char *const *environment, const char *name);
/* Skips blanks, reads a number in base 10 or 16, and moves *text past it. */
uint64_t cx_parse(const char **text, unsigned base);

/* Appends to the string in `buffer`, cutting what does not fit. Knows %s, %d, %ld, %lu and %lx. */
__attribute__((format(printf, 3, 4))) void cx_append(char *buffer, size_t size, const char *format,
                                                     ...);
void cx_append_list(char *buffer, size_t size, const char *format, va_list arguments);
#define cx_format(array, ...) ((array)[0] = '\0', cx_append(array, sizeof(array), __VA_ARGS__))

/* Words for a negative result of a system call. */
const char *cx_error_text(long result);

#endif
