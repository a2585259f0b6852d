// The parent of one afl-fuzz: this program again, as process 1 of the sandbox if there is one. It
// ends afl-fuzz when its own standard input closes, so also if the launcher is killed, and leaves
// no process behind. It then prints the last of what afl-fuzz printed.
//
// Arguments: the working folder; megabytes of throw-away space, or 0 outside a sandbox; the
// command. Exit status: afl-fuzz's, 128 + its signal, or GUARD_SCRATCH_FULL.
#ifndef CLOSUREX_FUZZ_GUARD_H
#define CLOSUREX_FUZZ_GUARD_H

// The argument of `closurex fuzz` that selects it. It is not a public interface.
#define GUARD_ARGUMENT "--internal-guard"

enum { GUARD_SCRATCH_FULL = 100, GUARD_PATIENCE_MS = 15000 };

int guard_main(char **arguments);

#endif
