// One run of a target in a fresh process.
#ifndef CLOSUREX_TRIAGE_RUN_H
#define CLOSUREX_TRIAGE_RUN_H

#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/cli/triage/run/watcher.h"
#include "afl-plugin/cli/triage/vm/options.h"

struct run {
  json_t *result; // the watcher's; it holds `error` if the watcher gave none
  char *output;   // the end of the standard error, with NUL bytes made spaces
};

// Sets the isolation that the options ask for. Fails with a message if --vm lacks what it needs.
void ask_isolation(struct recipe *recipe, bool no_sandbox, const struct vm_options *vm);
// Sets the isolation to the best that works here. Fails with a message, having run nothing, if no
// sandbox starts. NO_SANDBOX and VIRTUAL_MACHINE are kept.
void choose_isolation(struct recipe *recipe);

struct run run_target(const struct recipe *recipe, const char *input, enum watch watch);
// Runs `tool`, a command line, where the target would run. It finds the folder `shared` at
// INSIDE_SHARED, and may leave a file TOOL_ANSWER there.
struct run run_tool(const struct recipe *recipe, const struct strings *tool, const char *input,
                    const char *shared);
void run_free(struct run *run);

// The watcher as a job of a virtual machine.
int watch_as_guest(char **words);

// The path at which the next run of this process finds its input.
char *input_path_of(const struct recipe *recipe);
// The last line of `output` that is not empty.
char *last_line(const char *output);

#endif
