// Keeps AFL++'s runtime from acting before the library is loaded.

#include "afl-plugin/loader/loader.h"

#include <stdlib.h>
#include <string.h>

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
// main unless this variable is set. Only some tools set it, and nothing does in a replay.
__attribute__((constructor(101))) static void defer_start(void) {
  setenv("__AFL_DEFER_FORKSRV", "1", 1);
}
