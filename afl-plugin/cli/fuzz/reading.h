// How one instance stands, as its files tell.
#ifndef CLOSUREX_FUZZ_READING_H
#define CLOSUREX_FUZZ_READING_H

#include <jansson.h>

// An object with runs, speed, edges, last_find (a time, or 0) and warning (text, or ""),
// and what the next reading needs. `last` may be NULL. Damaged files give a warning, not a failure.
json_t *take_reading(const char *instance, const json_t *last);

#endif
