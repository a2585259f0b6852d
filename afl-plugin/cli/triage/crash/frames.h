// Which frames of a stack tell one bug from another. A frame is as symbols.h describes it.
#ifndef CLOSUREX_TRIAGE_FRAMES_H
#define CLOSUREX_TRIAGE_FRAMES_H

#include "afl-plugin/cli/triage/run/recipe.h"

// Those of `frames` that belong to the program, down to `main`, less those that the user skips.
// If the program ended itself `on_purpose`, a library's way of doing that is left out too.
json_t *own_frames(const json_t *frames, const struct grouping *grouping, bool on_purpose);

// How many of the innermost frames seem to be the program's own way of ending itself, as `fatal`
// is. It is a guess, and leaves at least one frame.
size_t count_reporters(const json_t *own);

// The outer frames that all of `stacks`, a list of lists of frames, share.
json_t *shared_frames(const json_t *stacks);

// Whether `text` matches one of the shell `patterns`, which end with NULL.
bool matches(const char *text, const char *const *patterns);

#endif
