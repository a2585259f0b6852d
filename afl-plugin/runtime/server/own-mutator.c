/* A harness's own libFuzzer mutator is used only by libclosurex-mutator.so. This tells that library
 * of it, or else the user of the library. */
#include "afl-plugin/runtime/server/log.h"
#include "afl-plugin/runtime/server/server.h"

#define UNUSED "the harness's own mutator is unused"

static char **arguments, **environment;

static void look_for_message(const char *line, void *was_said) {
  *(bool *)was_said |= cx_find(line, UNUSED) != NULL;
}

/* afl-fuzz may start the target several times; other tools have no use for a mutator. */
static bool is_worth_saying(const struct fuzzer *fuzzer) {
  char path[sizeof fuzzer->out_folder + 16];
  bool was_said = false;
  cx_format(path, "%s/fuzzer_setup", fuzzer->out_folder);
  if (!fuzzer->out_folder[0] || cx_sys(access, path, 0) < 0) return false;
  cx_format(path, "%s/closurex.log", fuzzer->out_folder);
  cx_each_line(path, look_for_message, &was_said);
  return !was_said;
}

void own_mutator_announce(const struct settings *settings) {
  const struct fuzzer *fuzzer = &settings->fuzzer;
  arguments = fuzzer->arguments;
  environment = fuzzer->environment;
  if (own_mutator_exists() && !fuzzer_has_our_mutator(fuzzer) && is_worth_saying(fuzzer))
    log_message(settings,
                UNUSED ", because afl-fuzz does not call LLVMFuzzerCustomMutator or "
                       "LLVMFuzzerCustomCrossOver. To use it, set AFL_CUSTOM_MUTATOR_LIBRARY to "
                       "the path of libclosurex-mutator.so.");
}

/* For closurex-loader, whose harness comes after our start. */
__attribute__((visibility("default"))) void
__closurex_own_mutator(mutate_function *mutate, cross_over_function *cross_over) {
  struct settings settings = {0};
  own_mutator_set(mutate, cross_over);
  if (!arguments || !own_mutator_exists()) return;
  fuzzer_look(&settings.fuzzer, arguments, environment);
  replay_notes_write(&settings);
  own_mutator_announce(&settings);
}
