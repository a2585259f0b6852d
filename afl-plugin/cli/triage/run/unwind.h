// The stack of a stopped, traced thread.
#ifndef CLOSUREX_TRIAGE_UNWIND_H
#define CLOSUREX_TRIAGE_UNWIND_H

#include <jansson.h>
#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

enum { MOST_FRAMES = 256 };

// The addresses to which a thread's calls will return, innermost first.
struct callers {
  uintptr_t addresses[MOST_FRAMES];
  size_t count;
};

// A list of [module's path, link-time address], innermost first.
json_t *stack_of(pid_t pid, pid_t tid, struct callers *callers);

// For a thread that a signal is about to kill, sets `stack` and `stack_overflow` in `result`.
void note_stack(pid_t pid, pid_t tid, const siginfo_t *fatal, json_t *result);

#endif
