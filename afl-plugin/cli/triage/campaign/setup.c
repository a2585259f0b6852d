// One way of running a target, tried on a seed first. Nothing is run outside the sandbox to compare
// with: the campaign shows that the seed does not crash, and the trace shows what was refused.
#include "afl-plugin/cli/triage/campaign/setup.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/bundle/footprint.h"
#include "afl-plugin/cli/triage/bundle/manifest.h"
#include "afl-plugin/cli/triage/crash/report.h"
#include "afl-plugin/cli/triage/crash/signature.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

bool same_recipe(const struct recipe *one, const struct recipe *other) {
  json_t *first = recipe_to_json(one);
  json_t *second = recipe_to_json(other);
  bool same = json_equal(first, second) && strcmp(one->program, other->program) == 0;
  json_decref(first);
  json_decref(second);
  return same;
}

static char *identify(const struct recipe *recipe, const struct strings *data,
                      const struct run *run) {
  struct footprint footprint = footprint_of(recipe, run);
  strings_add(&footprint.libraries, copy_string(recipe->program));
  json_t *facts = json_pack("[sboooo]", CLOSUREX_VERSION, recipe->isolation == NO_SANDBOX,
                            recipe_to_json(recipe), describe_files(&footprint.libraries),
                            describe_files(&footprint.host_files), describe_files(data));
  if (recipe->vm) json_array_append_new(facts, describe_machine(recipe));
  char *id = digest_json(facts);
  json_decref(facts);
  footprint_free(&footprint);
  return id;
}

// Something that the run tried, and that would have worked outside the sandbox; or NULL.
static char *find_obstacle(const struct run *run) {
  if (*text_at(run->result, "refused")) return copy_string(text_at(run->result, "refused"));
  struct strings failed = {0};
  char *obstacle = NULL;
  exact_list(json_object_get(run->result, "failed"), &failed);
  for (size_t i = 0; i < failed.count && !obstacle; i++) {
    const char *path = failed.items[i];
    if (access(path, R_OK) == 0 && !is_within(path, "/proc") && strcmp(path, "/dev/tty") != 0)
      obstacle = format("%s cannot be opened in it", path);
  }
  strings_free(&failed);
  return obstacle;
}

static void judge_seed(struct setup *setup, const char *seed, const struct run *traced) {
  struct outcome outcome = try_input(&setup->pinned, seed);
  bool went_well = outcome.ending == NO_CRASH && number_at(outcome.run.result, "exit") == 0;
  char *ending = outcome.crash ? crash_title(outcome.crash) : copy_string(outcome.reason);
  char *line = last_line(outcome.ending == NO_CRASH ? outcome.run.output : "");
  if (outcome.crash) setup->seed_hash = copy_string(text_at(outcome.crash, "stack_hash"));
  if (!went_well && setup->pinned.isolation != NO_SANDBOX) setup->obstacle = find_obstacle(traced);
  if (!went_well)
    notice("the seed %s ends with: %s%s%s", seed, ending, *line ? ", after: " : "", line);
  if (setup->obstacle)
    notice("the sandbox changes how the seed ends: %s.\n"
           "Have the target write to its working folder or /tmp, or use --include or --no-sandbox.",
           setup->obstacle);
  else if (!went_well)
    notice(
        "if it ended otherwise in the campaign, the sandbox or the fixed environment changes it;\n"
        "see --cwd, --env and --no-sandbox");
  free(line);
  free(ending);
  outcome_free(&outcome);
}

struct setup *prepare_setup(const struct recipe *recipe, const struct strings *data,
                            const char *seed) {
  struct setup *setup = allocate(1, sizeof *setup);
  setup->pinned = *recipe;
  choose_isolation(&setup->pinned);
  setup->unpinned = unpinned_recipe(&setup->pinned);
  struct run traced = run_target(&setup->pinned, seed ? seed : "/dev/null", WATCH_FILES);
  setup->id = identify(&setup->pinned, data, &traced);
  if (seed) judge_seed(setup, seed, &traced);
  run_free(&traced);
  return setup;
}

struct setup *setup_for_hangs(const struct setup *setup, int seconds, const char *seed) {
  struct setup *copy = allocate(1, sizeof *copy);
  *copy = *setup;
  copy->pinned = hang_recipe(&setup->pinned, seconds);
  copy->unpinned = hang_recipe(&setup->unpinned, seconds);
  json_t *facts = json_pack("[si]", setup->id, seconds);
  copy->id = digest_json(facts);
  json_decref(facts);
  if (!seed) return copy;
  struct outcome outcome = try_input(&copy->pinned, seed);
  if (text_is(outcome.crash, "kind", HANG))
    copy->seed_hash = copy_string(text_at(outcome.crash, "stack_hash"));
  outcome_free(&outcome);
  return copy;
}

void trust_seed_crash(struct setup *setup) {
  if (setup->obstacle) return;
  free(setup->seed_hash);
  setup->seed_hash = NULL;
}
