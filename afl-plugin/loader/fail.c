// Gets the loader's errors to the user, past a fuzzer that hides its target's output.

#include "afl-plugin/loader/loader.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool under_fuzzer(void) { return getenv("__AFL_SHM_ID") != NULL; }

static bool stderr_is_discarded(void) {
  struct stat ours, null;
  return fstat(STDERR_FILENO, &ours) == 0 && stat("/dev/null", &null) == 0 &&
         S_ISCHR(ours.st_mode) && ours.st_rdev == null.st_rdev;
}

// The fuzzer is the parent of the session's leader, which is this process until the runs begin.
static int error_descriptor(void) {
  if (!under_fuzzer() || getsid(0) != getpid() || !stderr_is_discarded()) return STDERR_FILENO;
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/2", (int)getppid());
  int fuzzers = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK);
  return fuzzers < 0 ? STDERR_FILENO : fuzzers;
}

// If the fuzzer's output is a file, its own last words overwrite ours; this copy stays.
static int log_descriptor(void) {
  const char *name = getenv("__AFL_OUT_DIR");
  int folder = name ? open(name, O_PATH | O_DIRECTORY) : -1;
  return openat(folder, "closurex.log", O_WRONLY | O_APPEND | O_CREAT, 0600);
}

void fail(int status, const char *format, ...) {
  char message[8192];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  dprintf(error_descriptor(), "closurex-loader: %s\n", message);
  int log = log_descriptor();
  if (log >= 0) dprintf(log, "closurex-loader: %s\n", message);
  _exit(status);
}
