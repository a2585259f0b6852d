// From a bundle to a recipe that runs it. Its files are copied first, so a run cannot change them.
#ifndef CLOSUREX_TRIAGE_STAGE_H
#define CLOSUREX_TRIAGE_STAGE_H

#include "afl-plugin/cli/triage/run/recipe.h"

// `manifest` has been checked; the copies go to the new folder `stage`. `other_build`, unless NULL,
// is the real path of a program to run instead of the bundle's, with its own libraries.
struct recipe stage_bundle(const char *folder, const json_t *manifest, const char *stage,
                           const char *other_build);

// Whether this machine has the file that a {path, sha256} entry describes.
bool host_has(const json_t *entry);

#endif
