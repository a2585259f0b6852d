// What an afl-fuzz instance's folder tells of ClosureX, as JSON.
#include "afl-plugin/cli/status/instance.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/figures.h"
#include "afl-plugin/cli/status/messages.h"
#include "afl-plugin/cli/status/presence.h"
#include "afl-plugin/cli/status/timing.h"
#include "afl-plugin/cli/status/warnings.h"

enum {
  FAST_PERCENT = 90,
  STALE_SECONDS = 120, // the runtime writes every second
};

// A finished campaign may be a copy, whose files were written in any order within a second.
static bool precedes_setup(const char *folder, const char *name, bool running) {
  double ours = written_at(folder, name);
  double setup = written_at(folder, "fuzzer_setup");
  return running ? ours < setup : (int64_t)ours < (int64_t)setup;
}

// afl-fuzz writes fuzzer_setup just before it starts the target, and leaves our files in a folder
// that it uses again. Copying a folder changes its files' times, so their contents must agree.
static bool is_stale(const char *folder, const struct stats *ours, const struct stats *fuzzers,
                     bool running) {
  time_t updated = (time_t)stats_count(ours, "last_update");
  time_t last_alive = running ? time(NULL) : (time_t)stats_count(fuzzers, "last_update");
  if (updated < last_alive && precedes_setup(folder, file_name(ours->path), running)) return true;
  return stats_count(ours, "runs") > 0 && updated < last_alive - STALE_SECONDS;
}

static const char *judge(const json_t *server) {
  if (strcmp(text_at(server, "mode"), "fork") == 0) return "forking";
  if (count_at(server, "runs") == 0) return "no-runs";
  return decimal_at(server, "in_place_percent") >= FAST_PERCENT ? "fast" : "slow";
}

// A server beside the main one, or null if its file is missing or an earlier campaign's.
static json_t *describe_other(const char *folder, const char *name, const struct stats *fuzzers,
                              bool running) {
  struct stats stats;
  bool current = stats_read(folder, name, &stats) &&
                 stats_count(&stats, "last_update") >= stats_count(fuzzers, "start_time") &&
                 (!running || !precedes_setup(folder, name, running));
  json_t *server = current ? describe_server(&stats) : json_null();
  stats_free(&stats);
  return server;
}

static json_t *list_sanitizers(const char *folder, const struct stats *fuzzers, bool running) {
  json_t *servers = json_array();
  struct strings paths = {0};
  list_folder(folder, &paths);
  for (size_t i = 0; i < paths.count; i++) {
    const char *name = file_name(paths.items[i]);
    if (!starts_with(name, "closurex_stats.sanitizer")) continue;
    json_t *server = describe_other(folder, name, fuzzers, running);
    if (json_is_null(server)) continue;
    json_object_set_new(server, "file", json_text(name));
    json_array_append_new(servers, server);
  }
  strings_free(&paths);
  return servers;
}

// afl-fuzz may write `inf` or `-nan` for a rate, and rewrites the file in place: neither is damage.
static json_t *describe_fuzzer(const struct stats *fuzzers) {
  static const char *const keys[] = {"last_update", "run_time",      "execs_done",  "edges_found",
                                     "total_edges", "saved_crashes", "saved_hangs", "last_find"};
  json_t *object = json_object();
  for (size_t i = 0; i < COUNT_OF(keys); i++) {
    uint64_t count = 0;
    if (!parse_count(stats_text(fuzzers, keys[i]), &count)) count = 0;
    json_object_set_new(object, keys[i], json_count(count));
  }
  double rate = 0;
  if (!parse_decimal(stats_text(fuzzers, "execs_per_sec"), &rate)) rate = 0;
  json_object_set_new(object, "execs_per_sec", json_real(rate));
  return object;
}

static const char *choose_headline(const json_t *instance) {
  static const char *const headlines[][2] = {
      {"input-not-read", "the target never reads its input"},
      {"forking", "off the fast path: it forks for each run"},
      {"no-runs", "no runs counted"},
      {"not-closurex", "not a ClosureX build"},
      {"stale", "closurex_stats is stale"},
      {"faster", "faster than the fork server"},
      {"even", "no faster than the fork server"},
      {"slower", "slower than the fork server"},
  };
  const char *facts[] = {text_at(json_array_get(json_object_get(instance, "warnings"), 0), "kind"),
                         text_at(instance, "verdict"), text_at(instance, "speed")};
  for (size_t i = 0; i < COUNT_OF(headlines); i++)
    for (size_t fact = 0; fact < COUNT_OF(facts); fact++)
      if (strcmp(headlines[i][0], facts[fact]) == 0) return headlines[i][1];
  if (json_is_object(json_object_get(json_object_get(instance, "stats"), "time")))
    return "the gain has not been measured";
  return strcmp(facts[1], "fast") == 0 ? "on the fast path" : "often off the fast path";
}

static void add_judgement(json_t *instance) {
  bool is_current = strcmp(text_at(instance, "verdict"), "stale") != 0;
  const json_t *server = is_current ? json_object_get(instance, "stats") : NULL;
  json_object_set_new(instance, "speed", json_string(judge_speed(json_object_get(server, "time"))));
  json_object_set_new(instance, "warnings", list_warnings(server));
  json_object_set_new(instance, "headline", json_string(choose_headline(instance)));
}

json_t *describe_instance(const char *folder) {
  struct stats ours;
  struct stats fuzzers;
  bool running = is_locked(folder);
  bool has_fuzzed = stats_read(folder, "fuzzer_stats", &fuzzers);
  bool is_ours = stats_read(folder, "closurex_stats", &ours);
  json_t *server = is_ours ? describe_server(&ours) : json_null();
  const char *verdict = has_fuzzed ? "not-closurex" : "no-runs";
  if (is_ours) verdict = is_stale(folder, &ours, &fuzzers, running) ? "stale" : judge(server);
  json_t *instance = json_pack("{so sb ss so so so so so}", "folder", json_text(folder), "running",
                               running, "verdict", verdict, "stats", server, "cmplog",
                               describe_other(folder, "closurex_stats.cmplog", &fuzzers, running),
                               "sanitizers", list_sanitizers(folder, &fuzzers, running), "fuzzer",
                               has_fuzzed ? describe_fuzzer(&fuzzers) : json_null(), "messages",
                               last_messages(folder));
  add_judgement(instance);
  stats_free(&ours);
  stats_free(&fuzzers);
  return instance;
}

static double last_update(const json_t *instance) {
  double ours = decimal_at(json_object_get(instance, "stats"), "last_update");
  double fuzzers = decimal_at(json_object_get(instance, "fuzzer"), "last_update");
  return ours > fuzzers ? ours : fuzzers;
}

json_t *describe_instances(const struct strings *folders) {
  static const char *const states[] = {
      [FINISHED] = "finished", [RUNNING_HERE] = "running", [RUNNING_ELSEWHERE] = "elsewhere"};
  json_t *instances = json_array();
  struct look *looks = allocate(folders->count, sizeof *looks);
  for (size_t i = 0; i < folders->count; i++) {
    json_t *instance = describe_instance(folders->items[i]);
    looks[i] = look_at(folders->items[i], last_update(instance));
    json_array_append_new(instances, instance);
  }
  for (size_t i = 0; i < folders->count; i++)
    json_object_set_new(json_array_get(instances, i), "state",
                        json_string(states[settle(folders->items[i], looks[i])]));
  free(looks);
  return instances;
}
