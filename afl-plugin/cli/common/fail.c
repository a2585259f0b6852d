// Messages to the user on standard error, and giving up.
#include "afl-plugin/cli/common/fail.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/common/text.h"

__attribute__((format(printf, 1, 0))) static void say(const char *pattern, va_list arguments) {
  char *message = format_list(pattern, arguments);
  progress_clear();
  fflush(stdout);
  const char *prefix = "closurex: ";
  for (char *rest = message; rest; prefix = "") {
    char *line = printable(strsep(&rest, "\n"));
    fprintf(stderr, "%s%s\n", prefix, line);
    free(line);
  }
  free(message);
}

void notice(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  say(pattern, arguments);
  va_end(arguments);
}

void fail(const char *pattern, ...) {
  va_list arguments;
  va_start(arguments, pattern);
  say(pattern, arguments);
  va_end(arguments);
  quit_failing();
}
