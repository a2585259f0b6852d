// What one instance is called and how its afl-fuzz is started.
#ifndef CLOSUREX_FUZZ_ROLE_H
#define CLOSUREX_FUZZ_ROLE_H

#include "afl-plugin/cli/fuzz/place.h"
#include "afl-plugin/cli/triage/run/recipe.h"

// Where a sandbox shows afl-fuzz the output folder.
#define INSIDE_OUT INSIDE "/out"

struct role {
  char *name;
  const char *program;
  struct strings command;
  struct strings environment; // all of it
  int core;
};

// The role of this launcher's instance number `job`. It is the same each time.
struct role make_role(const struct fuzz_options *options, const struct place *place, int job);
// As a line for a shell, with the variables that are not the launcher's own.
void print_role(const struct role *role);

#endif
