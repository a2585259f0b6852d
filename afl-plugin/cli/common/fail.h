// Messages to the user on standard error, and giving up.
#ifndef CLOSUREX_CLI_FAIL_H
#define CLOSUREX_CLI_FAIL_H

#include "afl-plugin/cli/common/quit.h"

// Prints `closurex: MESSAGE`. Control characters in it, other than newlines, are escaped.
__attribute__((format(printf, 1, 2))) void notice(const char *pattern, ...);

// Prints a notice and leaves through exit(). Say what failed, the likely cause and the cure.
__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *pattern, ...);

#endif
