// The process that starts a target and sees how it ends. It is this program again, inside the
// sandbox, with a job as JSON on standard input and a result as JSON on standard output.
//
// Job:    run (a recipe, with the input's path filled in), program, watch (see below). No program:
// do nothing. Result: exit or signal; stack and stack_overflow for a signal; limit ("time" or
// "memory") if we
//         ended it; samples, a list of stacks, for a hang; error if it could not be run; and with
//         WATCH_FILES what calls.h describes.
#ifndef CLOSUREX_TRIAGE_WATCHER_H
#define CLOSUREX_TRIAGE_WATCHER_H

// The argument of `closurex triage` that selects it. It is not a public interface.
#define WATCHER_ARGUMENT "--internal-watcher"

enum watch {
  WATCH_TOOL,    // untraced, and asked with SIGINT to stop when its time is up
  WATCH_STATUS,  // untraced: LeakSanitizer must be the only tracer
  WATCH_SIGNALS, // traced, for the stack at a fatal signal
  WATCH_FILES,   // and stopped at each system call
};

int watcher_main(void);

#endif
