// What an instance's folder says about how its target was run: afl-fuzz's fuzzer_setup and cmdline,
// and our runtime's closurex_replay. What `closurex fuzz` has kept is used instead of them all.
#ifndef CLOSUREX_TRIAGE_RECORDS_H
#define CLOSUREX_TRIAGE_RECORDS_H

#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"

// Strings that no file records are NULL.
struct records {
  struct strings arguments;   // of the target, from argv[0], with `@@`
  struct strings environment; // NAME=VALUE
  char *program, *cwd;
  char *input_file, *extension, *memory, *out_dir; // afl-fuzz's -f, -e, -m and -o
  long timeout_ms, hang_timeout_ms;                // -t and AFL_HANG_TMOUT, or 0
  bool in_vm;
  bool explores_crashes; // -C
};

struct records read_records(const char *instance);

#endif
