// The command line of `closurex fuzz`.
#ifndef CLOSUREX_FUZZ_OPTIONS_H
#define CLOSUREX_FUZZ_OPTIONS_H

#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/triage/vm/options.h"

// Paths are absolute, unless it says otherwise.
struct fuzz_options {
  const char *out_as_given, *bundles; // these two may be relative
  char *out_dir, *cwd, *fuzzer;
  char *sanitizer, *cmplog; // other builds of the program, or NULL
  const char *input_file;   // -f as given, or NULL
  struct strings passed;    // the words that go to every afl-fuzz
  struct strings for_main;  // and those that only the main one takes
  char letters[64];         // of the options among them
  struct strings inputs;    // the files and folders that afl-fuzz reads
  struct strings command;   // the program and its arguments
  int jobs, rank;           // 0 and -1 unless given
  int seconds;              // 0 for no limit
  int scratch_mb;
  struct vm_options vm;
  bool no_sandbox, no_triage, only_triage, dry_run;
};

// Exits after --help, and fails with a message on a mistake.
struct fuzz_options parse_fuzz_options(int argc, char **argv);

bool is_passed(const struct fuzz_options *options, char letter);

#endif
