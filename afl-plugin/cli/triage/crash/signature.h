// What makes two crashes one bug: the kind of crash and the top frames of the program's own code.
#ifndef CLOSUREX_TRIAGE_SIGNATURE_H
#define CLOSUREX_TRIAGE_SIGNATURE_H

#include "afl-plugin/cli/triage/run/recipe.h"

// Two of the kinds of crash.
#define HANG "hang"
#define RUST_PANIC "rust-panic"

// Whether the program ended itself, by a `crash` that has a `kind`, in a way that `grouping` knows.
bool is_on_purpose(const json_t *crash, const struct grouping *grouping);

// Adds to a `crash` that has a `kind` and a `summary`: frames, signature, recursion and stack_hash.
// `own` comes from frames.h.
void sign_crash(json_t *crash, const json_t *own, const struct grouping *grouping);

// True for equal stack hashes, and for crashes that differ only in how a recursion led to them, or
// in what a bad access on one source line happened to hit.
bool same_bug(const json_t *one, const json_t *other);

// "FILE:LINE" of the top frame, or its module, or "".
char *crash_site(const json_t *crash);
// The name of the top frame, or "".
const char *crash_function(const json_t *crash);

#endif
