/* Settings that change what a run means. They hold in every mode, so even forked runs are watched.
 */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_SUPERVISED_H
#define AFL_PLUGIN_RUNTIME_SERVER_SUPERVISED_H

#include "afl-plugin/runtime/server/settings.h"

bool supervised_is_wanted(const struct settings *settings);
/* After cx_create(), and before any constructor. */
struct cx_outcome supervised_enable(const struct settings *settings);
/* If a supervisor is wanted and this keeps us from being one, ends the process with a message. */
void supervised_refuse(const struct settings *settings, struct cx_outcome obstacle);
/* With no fork server, the process is the one run. */
void supervised_run_alone(const struct settings *settings);

#endif
