// One instance of a campaign: starting it, starting it again, and ending it.
#ifndef CLOSUREX_FUZZ_WORKER_H
#define CLOSUREX_FUZZ_WORKER_H

#include <stdint.h>
#include <sys/types.h>

#include "afl-plugin/cli/fuzz/kept.h"

enum worker_state { WORKER_WAITING, WORKER_RUNNING, WORKER_ENDED, WORKER_GIVEN_UP };

struct worker {
  const struct fuzz_options *options;
  struct role role;
  struct kept kept;
  struct recipe sandbox;
  enum worker_state state;
  pid_t pid;        // of bubblewrap, the guard or its keeper
  int lifeline;     // the guard's standard input; -1 once it has been asked to end
  int64_t time_ms;  // when it started, or may start again
  double logged_at; // when its closurex.log had last been written, as it started
  int early_deaths;
};

// Finds the sandbox that works here. Fails with a message, having run nothing, if none does.
enum isolation choose_confinement(const struct fuzz_options *options);
struct worker make_worker(const struct fuzz_options *options, const struct role *role,
                          enum isolation isolation);

// Starts it if it is due, and notices its end. Returns what the user should hear of, or NULL.
char *tend_worker(struct worker *worker);
// Asks it to end, and returns at once. It may be called again.
void dismiss_worker(struct worker *worker);

#endif
