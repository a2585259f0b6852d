// Finds where a traced run that is out of time loops: in the innermost call that does not return.
// Its stack is sampled, and a breakpoint waits where the likeliest call would return to, because
// a loop may spend nearly all its time in a function that it calls.
#ifndef CLOSUREX_TRIAGE_SAMPLER_H
#define CLOSUREX_TRIAGE_SAMPLER_H

#include "afl-plugin/cli/triage/run/cpu.h"
#include "afl-plugin/cli/triage/run/unwind.h"

// Starts as {0}.
struct sampler {
  pid_t pid, tid;
  int ticks;
  long used;            // the thread's CPU time at the last request
  bool awaited;         // that request is still to be met
  json_t *stacks;       // as unwind.h gives them
  struct callers fixed; // the outer calls that every sample was in
  struct breakpoint breakpoint;
};

// Chooses the thread, which request_sample() otherwise does.
void aim_sampler(struct sampler *sampler, pid_t pid, pid_t tid);
// Call it at regular times. It stops the busy thread of `pid`, or returns false if it has enough.
bool request_sample(struct sampler *sampler, pid_t pid);
// Call it when any thread has stopped with `signal`. Returns true if the sampler caused that.
bool take_sample(struct sampler *sampler, pid_t tid, int signal);

#endif
