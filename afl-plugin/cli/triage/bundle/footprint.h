// The files that a run needed, from what the watcher saw with WATCH_FILES.
#ifndef CLOSUREX_TRIAGE_FOOTPRINT_H
#define CLOSUREX_TRIAGE_FOOTPRINT_H

#include "afl-plugin/cli/triage/run/run.h"

struct footprint {
  struct strings libraries;  // without the loader
  struct strings host_files; // the rest, but for the system's own and the included ones
};

struct footprint footprint_of(const struct recipe *recipe, const struct run *run);
void footprint_free(struct footprint *footprint);

// Whether `path` lies where the system keeps the libraries that every program loads.
bool is_system_library(const char *path);
// Appends the files of the recipe's includes, leaving out the folders `skipped` (ends with NULL).
// Fails with a message if they are too many or too large for a bundle.
void list_included_files(const struct recipe *recipe, const char *const *skipped,
                         struct strings *files);
// [{path, sha256}]; the digest is null for a file that cannot be read.
json_t *describe_files(const struct strings *paths);

#endif
