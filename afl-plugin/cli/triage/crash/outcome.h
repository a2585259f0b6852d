// Running an input and judging how it ended.
#ifndef CLOSUREX_TRIAGE_OUTCOME_H
#define CLOSUREX_TRIAGE_OUTCOME_H

#include "afl-plugin/cli/triage/run/run.h"

// A hang is a kind of crash, where the recipe says that hangs count.
enum ending { NO_CRASH, CRASH, UNKNOWN };

struct outcome {
  enum ending ending;
  char *reason;  // unless it crashed: "exit status 0", or why we cannot tell
  json_t *crash; // if it did: kind, signal, summary and what signature.h adds
  struct run run;
};

struct outcome try_input(const struct recipe *recipe, const char *input);
void outcome_free(struct outcome *outcome);
bool has_hash(const struct outcome *outcome, const char *stack_hash);

// The frames (see symbols.h) at one [module's path, address] of a run's stack.
const json_t *frames_of(const struct recipe *recipe, const json_t *place);

#endif
