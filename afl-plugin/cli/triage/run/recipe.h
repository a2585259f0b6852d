// All that decides how a target is run on an input.
#ifndef CLOSUREX_TRIAGE_RECIPE_H
#define CLOSUREX_TRIAGE_RECIPE_H

#include <jansson.h>
#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"

// Our own folder inside the sandbox.
#define INSIDE "/run/closurex"
#define INSIDE_SHARED INSIDE "/shared"
#define INSIDE_JOURNAL "/run/journal" // thrown away, as are the files that it restores
#define TOOL_ANSWER "out"
#define SEED_VARIABLE "CLOSUREX_SEED"
#define WARM_UP_VARIABLE "CLOSUREX_WARM_UP"
#define FILES_VARIABLE "CLOSUREX_FILES"
#define JOURNAL_VARIABLE "CLOSUREX_JOURNAL"
#define PLACEHOLDER_VARIABLE "AFL_INPUT_PLACEHOLDER"

enum { TRIES = 10, HANG_TRIES = 3, MOST_SECONDS = 86400, MOST_MB = 1 << 24 };

enum isolation {
  SANDBOX_OVERLAYS, // writable folders are overlays that are thrown away
  SANDBOX_COPIES,   // for an old bubblewrap or kernel: they are rebuilt entry by entry
  NO_SANDBOX,
  VIRTUAL_MACHINE,
};

// Bundles replay by the rules that made them, so old versions stay.
enum {
  GROUPING_FIRST = 1,
  GROUPING_BY_CAUSE, // looks past the ways in which programs and libraries end themselves
  GROUPING_NEWEST = GROUPING_BY_CAUSE,
};

// How a run's stack becomes its stack hash.
struct grouping {
  int version;
  struct strings skipped; // the user's patterns
};

struct recipe {
  char *program;              // absolute, as are all paths here
  struct strings arguments;   // from argv[0]; the placeholder stands for the input's path
  struct strings environment; // NAME=VALUE; the run gets nothing else
  char *cwd;
  char *input_path; // where the run finds its input in the sandbox
  bool input_on_stdin;
  bool aslr;
  int crash_exit_code; // -1 for none
  int timeout_seconds, memory_mb;
  bool hangs_count;        // a run that is out of time is a hang, rather than unknown
  int address_space_mb;    // afl-fuzz's -m; 0 for none
  struct strings includes; // data files and folders
  struct grouping grouping;

  // The rest belongs to this machine, and is not recorded.
  enum isolation isolation;
  struct vm_host *vm;    // for VIRTUAL_MACHINE
  char *scratch;         // a folder for temporary files
  char *stage;           // a bundle's files, or NULL: STAGE/root mirrors /, STAGE/lib is flat
  struct strings staged; // the files and folders that are taken from STAGE/root
  char *loader;          // the name in STAGE/lib of the loader that starts the program, or NULL
};

// The `run` object of a manifest.
json_t *recipe_to_json(const struct recipe *recipe);
// Returns the name of the first member that is missing or wrong, or NULL.
const char *recipe_from_json(const json_t *json, struct recipe *recipe);

// A copy without a seed and with ASLR. It shares the strings of `pinned`.
struct recipe unpinned_recipe(const struct recipe *pinned);
// A copy in which a run that lasts `seconds` is a hang. It shares the strings too.
struct recipe hang_recipe(const struct recipe *recipe, int seconds);
// `@@`, unless the campaign chose another.
const char *placeholder_of(const struct recipe *recipe);
// The folder of the inputs that a run begins with, or NULL.
const char *warm_up_of(const struct recipe *recipe);
bool names_input(const struct recipe *recipe);
// The file or folder on this machine that a run sees at `path`.
char *source_of(const struct recipe *recipe, const char *path);

// The value in a list of NAME=VALUE, or NULL.
const char *variable_in(const struct strings *environment, const char *name);
// Adds NAME=VALUE, or replaces the value.
void set_variable(struct strings *environment, const char *assignment);

// Whether its runs undo their own changes to files, for lack of a sandbox that drops them.
bool rolls_back_itself(const struct recipe *recipe);
// Its variables, but with rollback only where it is needed, and with a journal that exists there.
struct strings environment_for_run(const struct recipe *recipe, bool has_many_runs);

#endif
