// `closurex triage`: from a campaign's crash and hang files to one bundle for each bug.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/campaign.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/bundle/footprint.h"
#include "afl-plugin/cli/triage/campaign/instance.h"
#include "afl-plugin/cli/triage/campaign/summary.h"
#include "afl-plugin/cli/triage/campaign/warm-up.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/run.h"
#include "afl-plugin/cli/triage/run/watcher.h"
#include "afl-plugin/cli/triage/values.h"
#include "afl-plugin/cli/triage/vm/guest.h"

enum { ALL_KNOWN, SOME_UNKNOWN, FAILED };

struct triage {
  struct triage_options options;
  char *bundles, *scratch; // real paths
  struct journal journal;
  struct strings data; // the included files
  struct findings findings;
  struct setup **setups;
  size_t setup_count;
};

static void open_bundles(struct triage *triage, const struct strings *instances) {
  triage->bundles = absolute_from("/proc/self/cwd", triage->options.bundles);
  for (size_t i = 0; i < instances->count; i++) {
    char *instance = absolute_from("/proc/self/cwd", instances->items[i]);
    if (is_within(triage->bundles, instance))
      fail("%s is inside a folder that afl-fuzz writes; choose another with -o", triage->bundles);
    free(instance);
  }
  make_folders(triage->bundles);
  triage->journal = open_journal(triage->bundles);
  triage->scratch = join_path(triage->bundles, ".scratch");
  remove_tree(triage->scratch);
  make_folders(triage->scratch);
}

static struct setup *known_setup(const struct triage *triage, const struct recipe *recipe) {
  for (size_t i = 0; i < triage->setup_count; i++)
    if (same_recipe(&triage->setups[i]->pinned, recipe)) return triage->setups[i];
  return NULL;
}

static struct setup *remember(struct triage *triage, struct setup *setup) {
  triage->setups = reallocate(triage->setups, triage->setup_count + 1, sizeof(void *));
  return triage->setups[triage->setup_count++] = setup;
}

// A new string, or NULL if the instance has no input that should end well.
static char *first_seed(const char *instance, const struct records *records) {
  struct strings queue = {0};
  if (!records->explores_crashes) find_saved_inputs(instance, "queue", &queue);
  char *seed = queue.count ? copy_string(queue.items[0]) : NULL;
  strings_free(&queue);
  return seed;
}

static const struct setup *find_setup(struct triage *triage, const char *instance,
                                      const struct records *records) {
  struct recipe recipe = recipe_for_instance(instance, records, &triage->options);
  struct setup *setup = known_setup(triage, &recipe);
  if (setup) return setup;
  if (triage->setup_count == 0) {
    char *out_dir = absolute_from("/proc/self/cwd", triage->options.out_dir);
    list_included_files(&recipe, (const char *[]){triage->bundles, out_dir, NULL}, &triage->data);
    free(out_dir);
  }
  char *seed = first_seed(instance, records);
  recipe.scratch = triage->scratch;
  setup = prepare_setup(&recipe, &triage->data, seed);
  if (triage->options.command.count > 0) trust_seed_crash(setup);
  free(seed);
  return remember(triage, setup);
}

static const struct setup *find_hang_setup(struct triage *triage, const char *instance,
                                           const struct records *records,
                                           const struct setup *for_crashes) {
  struct recipe recipe = hang_recipe(&for_crashes->pinned, hang_seconds(records, &triage->options));
  struct setup *setup = known_setup(triage, &recipe);
  if (setup) return setup;
  char *seed = first_seed(instance, records);
  setup = setup_for_hangs(for_crashes, recipe.timeout_seconds, seed);
  free(seed);
  return remember(triage, setup);
}

static void add_findings(struct triage *triage, const char *instance, const struct records *records,
                         const struct strings *paths, const struct setup *setup) {
  if (!paths->count) return;
  char *seed = first_seed(instance, records);
  struct warm_setups warm = find_warm_setups(instance, setup, seed);
  for (size_t i = 0; i < paths->count; i++)
    add_finding(&triage->findings, paths->items[i], setup, warm);
  free(seed);
}

static void gather(struct triage *triage, const char *instance) {
  struct strings crashes = {0}; // the findings keep these
  struct strings hangs = {0};
  find_kept_inputs(instance, "crashes", &crashes);
  if (!triage->options.no_hangs) find_kept_inputs(instance, "hangs", &hangs);
  if (crashes.count + hangs.count == 0) return;
  struct records records = read_records(instance);
  const struct setup *setup = find_setup(triage, instance, &records);
  add_findings(triage, instance, &records, &crashes, setup);
  if (hangs.count) setup = find_hang_setup(triage, instance, &records, setup);
  add_findings(triage, instance, &records, &hangs, setup);
}

static void warn_of_host_files(const struct bugs *bugs) {
  struct strings named = {0};
  for (size_t i = 0; i < bugs->count; i++) {
    const json_t *files = json_object_get(bugs->items[i].manifest, "host_files");
    for (size_t j = 0; j < json_array_size(files); j++) {
      char *path = exact_text(json_object_get(json_array_get(files, j), "path"));
      if (!strings_contain(&named, path))
        notice("the target reads %s, which is not in the bundles; add it with --include", path);
      strings_add(&named, path);
    }
  }
  strings_free(&named);
}

static int conclude(const struct triage *triage, const struct bugs *bugs) {
  json_t *summary = summarise(&triage->findings, bugs, triage->options.bundles);
  int status = number_at(json_object_get(summary, "counts"), NOT_KNOWN) ? SOME_UNKNOWN : ALL_KNOWN;
  for (size_t i = 0; i < bugs->count; i++) {
    if (bugs->items[i].manifest) continue;
    notice("no bundle could be made for %s", bug_id(&bugs->items[i]));
    status = FAILED;
  }
  if (triage->options.json) {
    print_json(summary);
    return status;
  }
  print_summary(summary);
  if (bugs->count)
    print_line("Run one again with: closurex replay %s%s/ID",
               triage->options.vm.wanted ? "--vm " : "", triage->options.bundles);
  json_decref(summary);
  return status;
}

int triage_main(int argc, char **argv) {
  if (argc == 2 && strcmp(argv[1], WATCHER_ARGUMENT) == 0) return watcher_main();
  if (argc == 2 && strcmp(argv[1], GUEST_ARGUMENT) == 0) serve_as_guest(watch_as_guest);
  struct triage triage = {.options = parse_triage_options(argc, argv)};
  struct strings instances = find_instances(triage.options.out_dir);
  if (instances.count == 0)
    fail("%s is not an output folder of afl-fuzz; name the one that followed its -o",
         triage.options.out_dir);
  open_bundles(&triage, &instances);
  for (size_t i = 0; i < instances.count; i++) gather(&triage, instances.items[i]);
  for (size_t i = 0; i < triage.setup_count; i++) // runs at once would meet each other's changes
    if (rolls_back_itself(&triage.setups[i]->pinned)) triage.options.jobs = 1;
  examine_findings(&triage.findings, &triage.journal, triage.options.jobs);
  struct bugs bugs = group_findings(&triage.findings, triage.bundles);
  bundle_bugs(&bugs, triage.bundles, &triage.data, triage.options.jobs);
  forget_failures(&triage.journal);
  remove_tree(triage.scratch);
  warn_of_host_files(&bugs);
  return conclude(&triage, &bugs);
}
