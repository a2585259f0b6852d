// Runs of triage and replay in a virtual machine. Each process boots one at its first run, and
// keeps it for the later ones.
#ifndef CLOSUREX_TRIAGE_REMOTE_H
#define CLOSUREX_TRIAGE_REMOTE_H

#include "afl-plugin/cli/triage/run/recipe.h"

// Does there what starting the watcher on `streams` does here. If the machine fails during the run,
// standard output stays empty and standard error ends with the reason. Fails with a message if
// none boots. `input` and `shared` are as for run_tool().
void watch_in_vm(const struct recipe *recipe, const char *input, const char *shared,
                 const int streams[3]);
// Ends this process's machine, if it has one. Call it before forking a process that makes runs.
void release_vm(void);

#endif
