// What makes two crashes one bug: the kind of crash and the top frames of the program's own code.
#ifndef CLOSUREX_TRIAGE_SIGNATURE_H
#define CLOSUREX_TRIAGE_SIGNATURE_H

#include <jansson.h>
#include <stdbool.h>

// Those of `frames` (see symbols.h) that belong to the program, down to `main`.
json_t *own_frames(const json_t *frames);

// Adds to a `crash` that has a `kind` and a `summary`: frames, signature, recursion and stack_hash.
void sign_crash(json_t *crash, const json_t *own);

// True for equal stack hashes, and for crashes that differ only in how a recursion led to them, or
// in what a bad access on one source line happened to hit.
bool same_bug(const json_t *one, const json_t *other);

// "FILE:LINE" of the top frame, or its module, or "".
char *crash_site(const json_t *crash);
// The name of the top frame, or "".
const char *crash_function(const json_t *crash);

#endif
