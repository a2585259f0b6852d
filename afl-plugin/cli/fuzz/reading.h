// How one instance stands, as its files tell.
#ifndef CLOSUREX_FUZZ_READING_H
#define CLOSUREX_FUZZ_READING_H

#include <jansson.h>

// An object with the members of `fuzzer` in the report of `closurex status`, with `warnings`, which
// maps each kind to its message, and with what the next reading needs of the `last`. Damaged files
// give a warning, not a failure.
json_t *take_reading(const char *instance, const json_t *last);

#endif
