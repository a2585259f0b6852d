// The sum of a campaign's instances, as JSON.
#include "afl-plugin/cli/status/summary.h"

#include <string.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/json_fields.h"

static void add_to(json_t *object, const char *key, unsigned long long amount) {
  unsigned long long sum = count_at(object, key) + amount;
  json_object_set_new(object, key, json_count(sum < INT64_MAX ? sum : INT64_MAX));
}

static void add_figures(json_t *summary, const json_t *instance) {
  static const char *const sums[] = {"execs_done", "saved_crashes", "saved_hangs"};
  const json_t *fuzzer = json_object_get(instance, "fuzzer");
  for (size_t i = 0; i < COUNT_OF(sums); i++) add_to(summary, sums[i], count_at(fuzzer, sums[i]));
  if (count_at(fuzzer, "last_find") > count_at(summary, "last_find"))
    json_object_set(summary, "last_find", json_object_get(fuzzer, "last_find"));
  if (count_at(fuzzer, "edges_found") > count_at(summary, "edges_found")) {
    json_object_set(summary, "edges_found", json_object_get(fuzzer, "edges_found"));
    json_object_set(summary, "total_edges", json_object_get(fuzzer, "total_edges"));
  }
  if (strcmp(text_at(instance, "state"), "finished") != 0)
    json_object_set_new(
        summary, "execs_per_sec",
        json_real(decimal_at(summary, "execs_per_sec") + decimal_at(fuzzer, "execs_per_sec")));
}

// A group is a copy of its first `member` with the folders of all that have its value of `key`.
static void join_group(json_t *groups, const char *key, const json_t *member,
                       const json_t *instance) {
  json_t *group = NULL;
  for (size_t i = 0; (group = json_array_get(groups, i)); i++)
    if (strcmp(text_at(group, key), text_at(member, key)) == 0) break;
  if (!group) {
    group = json_deep_copy(member);
    json_object_set_new(group, "folders", json_array());
    json_array_append_new(groups, group);
  }
  json_array_append(json_object_get(group, "folders"), json_object_get(instance, "folder"));
}

static void add_to_groups(json_t *summary, const json_t *instance) {
  json_t *headline = json_pack("{ss}", "headline", text_at(instance, "headline"));
  join_group(json_object_get(summary, "headlines"), "headline", headline, instance);
  json_decref(headline);
  const json_t *warnings = json_object_get(instance, "warnings");
  for (size_t i = 0; i < json_array_size(warnings); i++)
    join_group(json_object_get(summary, "warnings"), "kind", json_array_get(warnings, i), instance);
}

json_t *summarise_instances(const json_t *instances) {
  static const char *const counts[] = {"running",       "elsewhere",   "finished",
                                       "execs_done",    "edges_found", "total_edges",
                                       "saved_crashes", "saved_hangs", "last_find"};
  json_t *summary = json_pack("{so}", "instances", json_count(json_array_size(instances)));
  for (size_t i = 0; i < COUNT_OF(counts); i++) add_to(summary, counts[i], 0);
  json_object_update_new(summary,
                         json_pack("{sf s[] s[]}", "execs_per_sec", 0.0, "headlines", "warnings"));
  for (size_t i = 0; i < json_array_size(instances); i++) {
    const json_t *instance = json_array_get(instances, i);
    add_to(summary, text_at(instance, "state"), 1);
    add_figures(summary, instance);
    add_to_groups(summary, instance);
  }
  return summary;
}
