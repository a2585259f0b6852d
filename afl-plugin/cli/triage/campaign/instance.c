// The recipe for one instance's crashes.
#include "afl-plugin/cli/triage/campaign/instance.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/binary.h"
#include "afl-plugin/cli/triage/crash/sanitizer.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/run.h"

#define HERE "/proc/self/cwd"

enum { FUZZER_HANG_MS = 1000 };

// The folder from which afl-fuzz's relative -o leads to this instance, or NULL.
static char *folder_above_output(const char *instance, const char *out_dir) {
  if (!out_dir || out_dir[0] == '/') return NULL;
  char *real = absolute_from(HERE, instance);
  char *output = parent_of(real);
  char *folder = parent_of(output);
  while (folder) {
    char *candidate = absolute_from(folder, out_dir);
    bool found = strcmp(candidate, output) == 0;
    free(candidate);
    if (found) break;
    char *parent = strcmp(folder, "/") == 0 ? NULL : parent_of(folder);
    free(folder);
    folder = parent;
  }
  free(output);
  free(real);
  return folder;
}

static char *program_from(const char *folder, const char *name) {
  char *path = strchr(name, '/') ? absolute_from(folder, name) : find_program(name);
  char *real = path && is_file(path) && access(path, X_OK) == 0 ? resolve_path(path) : NULL;
  free(path);
  return real;
}

static char *find_cwd(const char *instance, const struct records *records,
                      const struct triage_options *options) {
  if (options->cwd) return copy_string(options->cwd);
  if (options->command.count > 0) return resolve_path(HERE);
  if (records->cwd && is_folder(records->cwd)) return resolve_path(records->cwd);
  char *guess = folder_above_output(instance, records->out_dir);
  char *program = guess ? program_from(guess, records->arguments.items[0]) : NULL;
  char *cwd = program ? copy_string(guess) : resolve_path(HERE);
  if (records->cwd)
    notice("the campaign's working folder %s is gone; using %s (--cwd)", records->cwd, cwd);
  free(program);
  free(guess);
  return cwd;
}

static char *find_target(const struct recipe *recipe, const struct records *records, bool given) {
  const char *name = recipe->arguments.items[0];
  char *program = given ? program_from(HERE, name) : NULL;
  if (!given && records->program) program = program_from(HERE, records->program);
  if (!program) program = program_from(recipe->cwd, name);
  if (!program)
    fail("cannot find an executable %s from the folder %s. Name the campaign's working folder\n"
         "with --cwd, or the target and its arguments after '--'.",
         name, recipe->cwd);
  return program;
}

// Outside a fuzzer, AFL++'s driver reads only files that are named; `-N` is its loop count.
static void adapt_to_driver(struct recipe *recipe) {
  struct strings *arguments = &recipe->arguments;
  if (names_input(recipe) || arguments->count > 2 || !has_fuzzer_driver(recipe->program)) return;
  if (arguments->count == 1) {
    strings_add(arguments, copy_string(placeholder_of(recipe)));
  } else {
    free(arguments->items[1]);
    arguments->items[1] = copy_string(placeholder_of(recipe));
  }
}

static void choose_input(struct recipe *recipe, const struct records *records) {
  const char *extension = records->extension;
  if (records->input_file)
    recipe->input_path = absolute_from(recipe->cwd, records->input_file);
  else if (extension && !strchr(extension, '/'))
    recipe->input_path = format(INSIDE "/input.%s", extension);
  else
    recipe->input_path = copy_string(INSIDE "/input");
  recipe->input_on_stdin = !records->input_file && !names_input(recipe);
}

static void add_variables(struct strings *environment, const struct strings *more) {
  for (size_t i = 0; i < more->count; i++) set_variable(environment, more->items[i]);
}

static void choose_environment(struct recipe *recipe, const struct records *records,
                               const struct triage_options *options) {
  static const char *const fixed[] = {"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/tmp",
                                      "LD_BIND_NOW=1", SEED_VARIABLE "=1"};
  for (size_t i = 0; i < COUNT_OF(fixed); i++) set_variable(&recipe->environment, fixed[i]);
  add_variables(&recipe->environment, &records->environment);
  add_variables(&recipe->environment, &options->environment);
  // A command that is given to triage may use `@@`, whatever the campaign's did.
  if (options->command.count > 0 && variable_in(&recipe->environment, PLACEHOLDER_VARIABLE) &&
      !names_input(recipe))
    set_variable(&recipe->environment, PLACEHOLDER_VARIABLE "=@@");
  set_sanitizer_options(&recipe->environment);
  strings_sort(&recipe->environment);
  const char *code = variable_in(&recipe->environment, "AFL_CRASH_EXITCODE");
  recipe->crash_exit_code = code ? (int)(strtol(code, NULL, 10) & 0xff) : -1;
}

// afl-fuzz's -m: "none", or a number with an optional unit.
static int address_space_mb(const char *text) {
  char *unit = NULL;
  double megabytes = text ? strtod(text, &unit) : 0;
  if (unit && *unit == 'k') megabytes /= 1 << 10;
  if (unit && *unit == 'G') megabytes *= 1 << 10;
  if (unit && *unit == 'T') megabytes *= 1 << 20;
  return megabytes >= 1 && megabytes <= MOST_MB ? (int)megabytes : 0;
}

// The campaign's own limit must strike before ours does.
static int memory_mb(const struct recipe *recipe, int wanted) {
  const char *text = variable_in(&recipe->environment, "CLOSUREX_RSS_LIMIT_MB");
  long limit = text ? strtol(text, NULL, 10) : 0;
  return limit > wanted / 2 && limit <= MOST_MB / 2 ? (int)(2 * limit) : wanted;
}

struct recipe recipe_for_instance(const char *instance, const struct records *records,
                                  const struct triage_options *options) {
  bool given = options->command.count > 0;
  const struct strings *command = given ? &options->command : &records->arguments;
  if (command->count == 0)
    fail("%s does not record its target. Name the target and its arguments after '--'.", instance);
  if (records->in_vm && !options->vm.wanted && !given)
    fail("%s was fuzzed in a virtual machine, so its target may not be safe here. Add --vm, or\n"
         "name the target and its arguments after '--' to run it without one.",
         instance);
  struct recipe recipe = {.timeout_seconds = options->timeout_seconds,
                          .includes = options->includes,
                          .grouping = {GROUPING_NEWEST, options->skipped_frames}};
  ask_isolation(&recipe, options->no_sandbox, &options->vm);
  for (size_t i = 0; i < command->count; i++)
    strings_add(&recipe.arguments, copy_string(command->items[i]));
  recipe.cwd = find_cwd(instance, records, options);
  recipe.program = find_target(&recipe, records, given);
  choose_environment(&recipe, records, options);
  adapt_to_driver(&recipe);
  choose_input(&recipe, records);
  recipe.memory_mb = memory_mb(&recipe, options->memory_mb);
  // A sanitizer, as in another build given after `--`, cannot start in a small address space.
  if (!reserves_shadow(recipe.program)) recipe.address_space_mb = address_space_mb(records->memory);
  return recipe;
}

// afl-fuzz saves a run that outlasts both of its limits. Twice that leaves out the merely slow.
int hang_seconds(const struct records *records, const struct triage_options *options) {
  if (options->hang_seconds) return options->hang_seconds;
  long limit = records->hang_timeout_ms > 0 ? records->hang_timeout_ms : FUZZER_HANG_MS;
  if (records->timeout_ms > limit) limit = records->timeout_ms;
  return limit < MOST_SECONDS * 500L ? (int)((2 * limit + 999) / 1000) : MOST_SECONDS;
}
