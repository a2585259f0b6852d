// One closurex_stats file, checked and explained, as JSON.
#include "afl-plugin/cli/status/figures.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/causes.h"
#include "afl-plugin/cli/status/globals.h"
#include "afl-plugin/cli/status/timing.h"

enum { KNOWN_FORMAT = 1 };

static void require(const struct stats *stats, const char *key) {
  if (!stats_has(stats, key)) fail_damaged(stats, "it has no line '%s : ...'", key);
}

// Unknown keys are ignored, so a mangled one would silently read as missing.
static void check_keys(const struct stats *stats) {
  for (size_t i = 0; i < stats->keys.count; i++)
    for (const char *at = stats->keys.items[i]; *at; at++)
      if (!isgraph((unsigned char)*at))
        fail_damaged(stats, "'%s' is not a key", stats->keys.items[i]);
}

static void check_format(const struct stats *stats) {
  check_keys(stats);
  require(stats, "format_version");
  if (stats_count(stats, "format_version") != KNOWN_FORMAT)
    fail("%s has format %s, and this closurex reads format %d. Use the closurex that came with the "
         "compiler wrapper.",
         stats->path, stats_text(stats, "format_version"), KNOWN_FORMAT);
  require(stats, "mode");
  const char *mode = stats_text(stats, "mode");
  if (strcmp(mode, "in-place") != 0 && strcmp(mode, "fork") != 0)
    fail_damaged(stats, "mode is '%s', not in-place or fork", mode);
  if (strcmp(mode, "in-place") == 0) {
    require(stats, "runs");
    require(stats, "runs_in_place");
  }
}

static json_t *describe_cause(const char *cause, uint64_t count) {
  struct advice advice = advice_for(cause);
  return json_pack("{so so ss ss}", "cause", json_text(cause), "count", json_count(count),
                   "meaning", advice.meaning, "cure", advice.cure);
}

static json_t *describe_call(const char *call, uint64_t count) {
  return json_pack("{so so ss}", "call", json_text(call), "count", json_count(count), "meaning",
                   purpose_of(call));
}

// Turns the words `name=count` into a list, the commonest first.
static json_t *list_counts(const struct stats *stats, const char *key,
                           json_t *(*describe)(const char *name, uint64_t count)) {
  json_t *list = json_array();
  char *words = copy_string(stats_text(stats, key));
  for (char *rest = words; rest;) {
    char *value = strsep(&rest, " \t");
    if (!*value) continue;
    const char *name = strsep(&value, "=");
    uint64_t count = 0;
    if (!value || !parse_count(value, &count))
      fail_damaged(stats, "%s gives no count for '%s'", key, name);
    size_t place = 0;
    while (place < json_array_size(list) && count_at(json_array_get(list, place), "count") >= count)
      place++;
    if (count) json_array_insert_new(list, place, describe(name, count));
  }
  free(words);
  return list;
}

json_t *describe_server(const struct stats *stats) {
  static const char *const texts[] = {
      "target",         "mode",      "mode_reason",    "mode_cure",
      "input",          "protocol",  "snapshot",       "snapshot_reason",
      "seal_broken_by", "disabled",  "in_the_way",     "files",
      "files_refusal",  "file_left", "warm_up_folder", "warm_up_obstacle"};
  static const char *const counts[] = {
      "runs_sealed",   "seals_broken",   "last_update",    "snapshots",     "runs",
      "runs_in_place", "runs_replaced",  "runs_forked",    "hot_pages",     "scans",
      "full_scans",    "cache_hits",     "cache_misses",   "watched_calls", "threads_lost",
      "files_changes", "files_refusals", "warm_up_inputs", "cold_runs",     "cold_crashes"};
  check_format(stats);
  json_t *server = json_object();
  for (size_t i = 0; i < COUNT_OF(texts); i++)
    json_object_set_new(server, texts[i], json_text(stats_text(stats, texts[i])));
  for (size_t i = 0; i < COUNT_OF(counts); i++)
    json_object_set_new(server, counts[i], json_count(stats_count(stats, counts[i])));
  // The counts are sampled while a runner goes on, so a part may be ahead of the whole.
  double runs = decimal_at(server, "runs");
  double in_place = decimal_at(server, "runs_in_place");
  double percent = in_place > runs ? 100 : 100 * in_place / (runs > 0 ? runs : 1);
  json_object_set_new(server, "in_place_percent", json_real(percent));
  json_object_set_new(server, "dirty_pages", json_real(stats_decimal(stats, "dirty_pages")));
  json_object_set_new(server, "replaced_by", list_counts(stats, "replaced_by", describe_cause));
  json_object_set_new(server, "watched_by", list_counts(stats, "watched_by", describe_call));
  json_object_set_new(
      server, "input_read",
      json_text(stats_has(stats, "input_read") ? stats_text(stats, "input_read") : "unknown"));
  json_object_set_new(server, "time", describe_time(stats));
  add_hot_globals(server, stats);
  return server;
}
