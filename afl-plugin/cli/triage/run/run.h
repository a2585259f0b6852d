// One run of a target in a fresh process.
#ifndef CLOSUREX_TRIAGE_RUN_H
#define CLOSUREX_TRIAGE_RUN_H

#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/cli/triage/run/watcher.h"

// Where the folder that is `shared` with a tool appears in the sandbox.
#define INSIDE_SHARED INSIDE "/shared"

struct run {
  json_t *result; // the watcher's; it holds `error` if the watcher gave none
  char *output;   // the end of the standard error, with NUL bytes made spaces
};

// Sets the isolation to the best that works here. Fails with a message, having run nothing, if no
// sandbox starts. NO_SANDBOX is kept.
void choose_isolation(struct recipe *recipe);

struct run run_target(const struct recipe *recipe, const char *input, enum watch watch);
// Runs `tool`, a command line, where the target would run. It may write to the folder `shared`.
struct run run_tool(const struct recipe *recipe, const struct strings *tool, const char *input,
                    const char *shared);
void run_free(struct run *run);

// The path at which the next run of this process finds its input.
char *input_path_of(const struct recipe *recipe);
// The last line of `output` that is not empty.
char *last_line(const char *output);

#endif
