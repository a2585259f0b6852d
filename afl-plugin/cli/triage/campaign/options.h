// The command line of `closurex triage`.
#ifndef CLOSUREX_TRIAGE_OPTIONS_H
#define CLOSUREX_TRIAGE_OPTIONS_H

#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/triage/vm/options.h"

struct triage_options {
  const char *out_dir, *bundles;
  const char *cwd;            // a real path, or NULL
  struct strings environment; // NAME=VALUE
  struct strings includes;    // absolute
  struct strings skipped_frames;
  struct strings command; // what follows `--`
  int jobs, timeout_seconds, memory_mb;
  int hang_seconds; // 0 unless given
  struct vm_options vm;
  bool json, no_hangs, no_sandbox;
};

// Exits after --help, and fails with a message on a mistake.
struct triage_options parse_triage_options(int argc, char **argv);

#endif
