// Keeps AFL++'s runtime from acting before the library is loaded.

#include "afl-plugin/loader/loader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

static bool wanted;

bool map_size_wanted(void) { return wanted; }

// Given this variable, the runtime prints the loader's own small map size and exits. It does so
// before any constructor of ours, and before libc has set `environ`.
static void hide_map_size_request(int argc, char **argv, char **environment) {
  static const char request[] = "AFL_DUMP_MAP_SIZE=";
  (void)argc;
  (void)argv;
  for (; *environment; environment++) {
    if (strncmp(*environment, request, strlen(request)) != 0) continue;
    **environment = '_';
    wanted = true;
  }
}

__attribute__((section(".preinit_array"),
               used)) static void (*const run_first)(int, char **, char **) = hide_map_size_request;

// The runtime aborts if instrumented code is loaded after it has started, and it starts before
// main unless these variables are set. Only some tools set them, and nothing does in a replay.
// Under a fuzzer they have been read by now, so the loader begins again.
__attribute__((constructor(101))) static void defer_start(int argc, char **argv) {
  (void)argc;
  if (getenv("__AFL_DEFER_FORKSRV")) return;
  if (setenv("__AFL_DEFER_FORKSRV", "1", 1) != 0 || setenv("__AFL_PERSISTENT", "1", 1) != 0)
    fail(EX_OSERR, "cannot change the environment: %s", strerror(errno));
  if (!under_fuzzer() || wanted) return;
  execv("/proc/self/exe", argv);
  fail(EX_OSERR, "cannot execute /proc/self/exe: %s. Is /proc mounted?", strerror(errno));
}
