// A set of warm-up inputs is a folder that the run includes, so it goes into the bundle as data.
#include "afl-plugin/cli/triage/campaign/warm-up.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/bundle/footprint.h"
#include "afl-plugin/cli/triage/crash/outcome.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

// The target can write there, and a link would take any file of the user's into a bundle.
static bool is_real(const char *path) {
  char *real = resolve_path(path);
  bool same = strcmp(real, path) == 0;
  free(real);
  return same;
}

static bool list_set(const char *folder, struct strings *files) {
  bool is_good = list_folder(folder, files) && files->count > 0;
  for (size_t i = 0; i < files->count; i++)
    is_good = is_good && is_file(files->items[i]) && is_real(files->items[i]);
  return is_good;
}

static struct strings copy_all(const struct strings *strings) {
  struct strings copy = {0};
  for (size_t i = 0; i < strings->count; i++) strings_add(&copy, copy_string(strings->items[i]));
  return copy;
}

static void warm(struct setup *setup, const char *folder, const char *seed) {
  struct recipe *recipe = &setup->pinned;
  char *assignment = format(WARM_UP_VARIABLE "=%s", folder);
  recipe->environment = copy_all(&recipe->environment);
  recipe->includes = copy_all(&recipe->includes);
  set_variable(&recipe->environment, assignment);
  strings_add(&recipe->includes, copy_string(folder));
  setup->unpinned = unpinned_recipe(recipe);
  json_t *facts = json_pack("[so]", setup->id, describe_files(&setup->warm_up));
  setup->id = digest_json(facts);
  json_decref(facts);
  free(assignment);
  if (!seed || setup->seed_hash) return;
  struct outcome outcome = try_input(recipe, seed);
  if (outcome.crash) setup->seed_hash = copy_string(text_at(outcome.crash, "stack_hash"));
  outcome_free(&outcome);
}

static int latest_first(const void *one, const void *other) {
  return strverscmp(*(char *const *)other, *(char *const *)one);
}

struct warm_setups find_warm_setups(const char *instance, const struct setup *alone,
                                    const char *seed) {
  struct strings folders = {0};
  char *absolute = absolute_from("/proc/self/cwd", instance);
  char *real = resolve_path(absolute);
  char *all = join_path(real, "closurex_warm_up");
  if (list_folder(all, &folders) && folders.count)
    qsort(folders.items, folders.count, sizeof *folders.items, latest_first);
  struct warm_setups setups = {allocate(folders.count + 1, sizeof(struct setup)), 0};
  for (size_t i = 0; i < folders.count; i++) {
    struct setup *setup = &setups.items[setups.count];
    *setup = *alone;
    if (list_set(folders.items[i], &setup->warm_up)) {
      warm(setup, folders.items[i], seed);
      setups.count++;
    } else {
      strings_free(&setup->warm_up);
    }
  }
  strings_free(&folders);
  free(all);
  free(real);
  free(absolute);
  return setups;
}
