// Reading a bundle, which may come from anyone. docs/bundle-format.md describes the format.
#ifndef CLOSUREX_TRIAGE_MANIFEST_H
#define CLOSUREX_TRIAGE_MANIFEST_H

#include <jansson.h>

#include "afl-plugin/cli/triage/run/recipe.h"

enum { FORMAT_VERSION = 1 };

#define MANIFEST_NAME "manifest.json"
#define DAMAGED "it is damaged: " // how the problem of a changed or incomplete bundle begins

// The manifest of the bundle at the real path `folder`, after checking its members, and that each
// file it names is inside the folder and intact. Else NULL, and `*problem` says what is wrong.
json_t *load_manifest(const char *folder, char **problem);

// Where the file of a checked entry, such as the manifest's `input`, is.
char *entry_file(const char *folder, const json_t *entry);

// The `machine` object for this machine.
json_t *describe_machine(const struct recipe *recipe);

#endif
