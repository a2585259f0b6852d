/* Messages for the user, and files in afl-fuzz's output folder. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_LOG_H
#define AFL_PLUGIN_RUNTIME_SERVER_LOG_H

#include <stddef.h>

#include "afl-plugin/runtime/server/settings.h"

__attribute__((format(printf, 2, 3))) void log_message(const struct settings *settings,
                                                       const char *format, ...);
/* Replaces a file in the output folder, so that a reader sees all of the old or all of the new. */
bool log_replace_file(const struct settings *settings, const char *name, const char *data,
                      size_t size);

#endif
