// Grouping reproduced crashes into bugs, and giving each a bundle.
#include "afl-plugin/cli/triage/campaign/bugs.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/bundle/create.h"
#include "afl-plugin/cli/triage/bundle/manifest.h"
#include "afl-plugin/cli/triage/campaign/workers.h"
#include "afl-plugin/cli/triage/crash/signature.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

// The crashes that have one stack hash, site and setup. They are far fewer than the crashes.
struct variant {
  const struct finding *best;
  size_t bug;
};

struct variants {
  struct variant *items;
  size_t count;
};

struct order {
  const struct bugs *bugs;
  const char *bundles;
  const struct strings *data;
};

const char *bug_id(const struct bug *bug) { return text_at(crash_of(bug->example), "stack_hash"); }

// One that needs no warm-up and is pinned replays best, and a sanitizer's report tells most; then
// the smaller input wins.
static bool is_better_example(const struct finding *one, const struct finding *other) {
  bool alone = !one->setup->warm_up.count;
  if (alone != !other->setup->warm_up.count) return alone;
  bool pinned = flag_at(one->verdict, "pinned");
  if (pinned != flag_at(other->verdict, "pinned")) return pinned;
  bool explained = *text_at(crash_of(one), "summary");
  if (explained != (bool)*text_at(crash_of(other), "summary")) return explained;
  return file_size(one->path) < file_size(other->path);
}

// Leaves the index of its variant in each finding's `bug`.
static struct variants find_variants(struct findings *findings) {
  struct variants variants = {allocate(findings->count + 1, sizeof(struct variant)), 0};
  json_t *indexes = json_object();
  for (size_t i = 0; i < findings->count; i++) {
    struct finding *finding = &findings->items[i];
    const json_t *crash = crash_of(finding);
    if (!crash) continue;
    char *site = crash_site(crash);
    char *key = format("%s %s %s", text_at(crash, "stack_hash"), finding->setup->id, site);
    if (!json_object_get(indexes, key)) {
      json_object_set_new(indexes, key, json_integer((json_int_t)variants.count));
      variants.items[variants.count++] = (struct variant){finding, SIZE_MAX};
    }
    finding->bug = (size_t)number_at(indexes, key);
    struct variant *variant = &variants.items[finding->bug];
    if (is_better_example(finding, variant->best)) variant->best = finding;
    free(key);
    free(site);
  }
  json_decref(indexes);
  return variants;
}

// Gives `bug` to the variant `first` and to all that a chain of same_bug() links to it.
static void spread(const struct variants *variants, size_t first, size_t bug) {
  size_t *reached = allocate(variants->count, sizeof *reached);
  size_t count = 0;
  reached[count++] = first;
  variants->items[first].bug = bug;
  for (size_t next = 0; next < count; next++) {
    const json_t *crash = crash_of(variants->items[reached[next]].best);
    for (size_t i = first; i < variants->count; i++) {
      struct variant *variant = &variants->items[i];
      if (variant->bug != SIZE_MAX || !same_bug(crash, crash_of(variant->best))) continue;
      variant->bug = bug;
      reached[count++] = i;
    }
  }
  free(reached);
}

// The manifest of an intact bundle for this finding's stack hash and setup, or NULL.
static json_t *existing_bundle(const char *bundles, const struct finding *finding) {
  char *folder = absolute_from(bundles, text_at(crash_of(finding), "stack_hash"));
  char *problem = NULL;
  json_t *manifest = load_manifest(folder, &problem);
  if (!text_is(manifest, "setup", finding->setup->id)) {
    json_decref(manifest);
    manifest = NULL;
  }
  free(problem);
  free(folder);
  return manifest;
}

static void join(struct bug *bug, const struct finding *finding, const char *bundles) {
  char *site = crash_site(crash_of(finding));
  if (!bug->sites) bug->sites = json_array();
  bool on_any_line = text_is(crash_of(finding), "kind", HANG) && json_array_size(bug->sites) > 0;
  if (*site && !on_any_line) array_add_once(bug->sites, json_string(site));
  free(site);
  if (bug->manifest) return;
  bug->manifest = existing_bundle(bundles, finding);
  if (bug->manifest || !bug->example || is_better_example(finding, bug->example))
    bug->example = finding;
}

struct bugs group_findings(struct findings *findings, const char *bundles) {
  struct variants variants = find_variants(findings);
  struct bugs bugs = {allocate(variants.count + 1, sizeof(struct bug)), 0};
  for (size_t i = 0; i < variants.count; i++) {
    if (variants.items[i].bug == SIZE_MAX) spread(&variants, i, bugs.count++);
    join(&bugs.items[variants.items[i].bug], variants.items[i].best, bundles);
  }
  for (size_t i = 0; i < findings->count; i++) {
    struct finding *finding = &findings->items[i];
    if (!crash_of(finding)) continue;
    finding->bug = variants.items[finding->bug].bug;
    struct bug *bug = &bugs.items[finding->bug];
    ++*(is_hang_file(finding) ? &bug->hangs : &bug->crashes);
  }
  free(variants.items);
  return bugs;
}

static void bundle_one(size_t index, void *context) {
  const struct order *order = context;
  const struct bug *bug = &order->bugs->items[index];
  const struct setup *setup = bug->example->setup;
  if (bug->manifest) return;
  bool pinned = flag_at(bug->example->verdict, "pinned");
  struct strings data = {0};
  for (size_t i = 0; i < order->data->count; i++)
    strings_add(&data, copy_string(order->data->items[i]));
  for (size_t i = 0; i < setup->warm_up.count; i++)
    if (!strings_contain(&data, setup->warm_up.items[i]))
      strings_add(&data, copy_string(setup->warm_up.items[i]));
  struct bundle_request request = {.recipe = pinned ? &setup->pinned : &setup->unpinned,
                                   .data = &data,
                                   .setup_id = setup->id,
                                   .input = bug->example->path,
                                   .crash = crash_of(bug->example)};
  create_bundle(order->bundles, &request);
  strings_free(&data);
}

void bundle_bugs(struct bugs *bugs, const char *bundles, const struct strings *data, int workers) {
  run_jobs("making bundles", bugs->count, workers, bundle_one,
           &(struct order){bugs, bundles, data});
  for (size_t i = 0; i < bugs->count; i++) {
    struct bug *bug = &bugs->items[i];
    if (!bug->manifest) bug->manifest = existing_bundle(bundles, bug->example);
  }
}
