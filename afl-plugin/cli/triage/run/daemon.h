// A target under CLOSUREX_CONNECT. The process that we start is then a client, which traces the
// daemon itself, and hands a task over when there is a stack to take.
#ifndef CLOSUREX_TRIAGE_DAEMON_H
#define CLOSUREX_TRIAGE_DAEMON_H

#include <signal.h>
#include <stdint.h>

#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/cli/triage/run/watcher.h"

// Returns whether the recipe is for a daemon, and if so tells the client how it is watched.
bool prepare_for_daemon(struct recipe *recipe, enum watch watch);
void ask_for_task(pid_t client);
// Call it when the client has stopped for a signal. Returns the task that it hands over, which we
// now trace, or 0. `signal` was about to kill that task, which is stopped; or its number is 0.
pid_t take_task(pid_t client, siginfo_t *signal);
pid_t process_of(pid_t task);
// The resident memory of the largest of `pid` and its descendants.
uint64_t largest_resident_kb(pid_t pid);

#endif
