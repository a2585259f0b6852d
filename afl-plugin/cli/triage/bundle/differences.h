// How a replay differs from the run that a bundle records.
#ifndef CLOSUREX_TRIAGE_DIFFERENCES_H
#define CLOSUREX_TRIAGE_DIFFERENCES_H

#include "afl-plugin/cli/triage/run/recipe.h"

// Prints a line for each difference of machine, build and files.
void print_differences(const json_t *manifest, const struct recipe *recipe, bool other_build);

// A file that the recorded run read, that is not in the bundle and that this run lacks; or NULL.
char *find_missing_file(const json_t *manifest, const struct recipe *recipe);

#endif
