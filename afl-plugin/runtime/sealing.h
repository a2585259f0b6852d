/* When to try a run sealed (libclosurex/sealed/sealed.h). A broken seal wastes what had been run,
 * so a program that often breaks it is tried less and less often. */
#ifndef AFL_PLUGIN_RUNTIME_SEALING_H
#define AFL_PLUGIN_RUNTIME_SEALING_H

#include <stdbool.h>

#pragma GCC visibility push(hidden)

/* In the keeper. */
void sealing_prepare(void);
/* In the keeper: if the runner has died in a sealed run, undoes what the fuzzer could see of it. */
void sealing_runner_has_ended(void);

/* In a runner, once for each request. */
bool sealing_is_worth_trying(void);
/* Returns the exit status, or CX_SEAL_BROKEN with the coverage map cleared. */
int sealing_try(void);

#pragma GCC visibility pop
#endif
