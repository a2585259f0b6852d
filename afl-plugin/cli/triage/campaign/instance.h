// The recipe for one instance's crashes: its records, corrected by the command line.
#ifndef CLOSUREX_TRIAGE_INSTANCE_H
#define CLOSUREX_TRIAGE_INSTANCE_H

#include "afl-plugin/cli/triage/campaign/options.h"
#include "afl-plugin/cli/triage/campaign/records.h"
#include "afl-plugin/cli/triage/run/recipe.h"

// Fails with a message if the target or its working folder cannot be found.
struct recipe recipe_for_instance(const char *instance, const struct records *records,
                                  const struct triage_options *options);
// How long a run of one of the instance's hang files must last to be a hang.
int hang_seconds(const struct records *records, const struct triage_options *options);

#endif
