/* When to begin a run sealed. Breaking a seal costs a little, so a program that mostly does is
 * sealed less and less often. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_SEALING_H
#define AFL_PLUGIN_RUNTIME_SERVER_SEALING_H

#include "afl-plugin/runtime/fuzzer.h"

/* In the keeper. */
void sealing_prepare(void);
/* Whether the next offer will be one. */
bool sealing_is_due(void);
/* In a runner, once for each request: the input to begin the run sealed with, or null. */
struct cx_input *sealing_offer(void);
/* After such a run. */
void sealing_account(void);

#endif
