// Loads the library, finds its harness, and explains why if it cannot be fuzzed.

#include "afl-plugin/loader/loader.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

typedef int (*initializer_function)(int *argc, char ***argv);

void __closurex_own_mutator(void *mutate, void *cross_over);

// For a library whose own mutator calls this. The runtime replaces it where that mutator runs.
size_t LLVMFuzzerMutate(const uint8_t *data, size_t size, size_t most) {
  (void)data;
  return size < most ? size : most;
}

static bool names_sanitizer_symbol(const char *error) {
  static const char *const prefixes[] = {"__asan_", "__hwasan_", "__lsan_",
                                         "__msan_", "__tsan_",   "__ubsan_"};
  const char *symbol = strstr(error, "undefined symbol: ");
  for (size_t i = 0; symbol && i < sizeof prefixes / sizeof *prefixes; i++)
    if (strstr(symbol, prefixes[i])) return true;
  return false;
}

static _Noreturn void explain_failure(const char *path, const char *error) {
  if (names_sanitizer_symbol(error))
    fail(EX_DATAERR,
         "%s was built with a sanitizer, whose runtime must be part of the executable (%s).\n"
         "Link a target of its own, with the library's AFL_USE_* setting or -fsanitize option:\n"
         "  closurex-cc -fsanitize=fuzzer -o target %s",
         path, error, path);
  const char *cure = strstr(error, "undefined symbol: ")
                         ? "Link the library with everything that it calls, and build it with "
                           "the AFL++ that ClosureX was built for."
                         : "It must be a shared library (closurex-cc -shared -fPIC), and the "
                           "libraries that it needs must be in LD_LIBRARY_PATH or its run path.";
  fail(EX_DATAERR, "cannot load %s: %s.\n%s", path, error, cure);
}

// dlopen looks for a bare name in the system's folders only; a file of that name here comes first.
static const char *locate(const char *name) {
  static char local[NAME_MAX + sizeof "./"];
  if (strchr(name, '/') || access(name, F_OK) != 0) return name;
  snprintf(local, sizeof local, "./%s", name);
  return local;
}

// The same as dlopen, for which AFL++'s pass prints a warning about loading too late.
static void *open_library(const char *path, int flags) { return dlmopen(LM_ID_BASE, path, flags); }

harness_function load_harness(int argc, char **argv) {
  const char *path = locate(argv[0]);
  bool preloaded = open_library(path, RTLD_LAZY | RTLD_NOLOAD) != NULL;
  uint32_t edges_before = __afl_final_loc;

  void *library = open_library(path, RTLD_NOW | RTLD_GLOBAL);
  if (!library) explain_failure(path, dlerror());
  harness_function harness = (harness_function)dlsym(library, "LLVMFuzzerTestOneInput");
  if (!harness)
    fail(EX_DATAERR,
         "%s does not export LLVMFuzzerTestOneInput.\n"
         "Give the function default visibility, and in C++ declare it extern \"C\".",
         path);

  __closurex_own_mutator(dlsym(library, "LLVMFuzzerCustomMutator"),
                         dlsym(library, "LLVMFuzzerCustomCrossOver"));
  initializer_function initialize = (initializer_function)dlsym(library, "LLVMFuzzerInitialize");
  if (initialize) initialize(&argc, &argv);

  if (under_fuzzer() && !preloaded && __afl_final_loc == edges_before)
    fail(EX_DATAERR,
         "%s registered no edges with AFL++, so the fuzzer would see no coverage.\n"
         "Build it with closurex-cc in the default mode: not LTO, classic, context or n-gram.",
         path);
  return harness;
}
