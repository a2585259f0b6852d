// The stack of a traced thread that a signal is about to kill.
#ifndef CLOSUREX_TRIAGE_UNWIND_H
#define CLOSUREX_TRIAGE_UNWIND_H

#include <jansson.h>
#include <sys/types.h>

enum { MOST_FRAMES = 256 };

// Sets two members of `result`: `stack`, a list of [module's path, link-time address], innermost
// first, and `stack_overflow`.
void note_stack(pid_t pid, pid_t tid, json_t *result);

#endif
