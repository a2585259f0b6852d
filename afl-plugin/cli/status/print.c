// The report of `closurex status` as text, made from its JSON so that the two agree.
#include "afl-plugin/cli/status/print.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/causes.h"
#include "afl-plugin/cli/status/timing.h"

enum { MOST_GLOBALS = 8, MOST_CALLS = 3, MOST_FOLDERS = 3 };

#define ROW "  %-10s"

struct wording {
  const char *key, *text;
};

static const struct wording states[] = {
    {"elsewhere", "running on another machine"},
    {NULL, NULL},
};

static const struct wording snapshot_places[] = {
    {"main", "at the entry of main"},
    {"init", "where the program asks for it"},
    {"listen", "where the daemon first waits for a client"},
    {"loop", "at the first iteration of the persistent loop"},
    {"late", "after start-up"},
    {"message", "after a prefix of messages"},
    {NULL, NULL},
};

static const char *reword(const struct wording *wordings, const char *key) {
  for (; wordings->key; wordings++)
    if (strcmp(wordings->key, key) == 0) return wordings->text;
  return key;
}

static void print_row(const char *label, const char *text) {
  if (*text) print_line(ROW "%s", label, text);
}

// Rounded down, so that 100% means all.
static double tenths(double percent) { return (double)(long long)(percent * 10) / 10; }

const char *state_in_words(const json_t *instance) {
  return reword(states, text_at(instance, "state"));
}

char *gain_in_words(const json_t *time, const char *key) {
  double gain = decimal_at(time, key);
  if (gain == 0) return copy_string("");
  return format("%.*f", gain >= 10 ? 0 : gain >= 1 ? 1 : 2, gain);
}

static char *duration_in_words(double micros) {
  bool is_long = micros >= 10000;
  return format("%.*f %s", is_long || micros < 100, is_long ? micros / 1000 : micros,
                is_long ? "ms" : "microseconds");
}

// "openat (opening a file)"
static char *call_in_words(const char *call) {
  const char *purpose = purpose_of(call);
  return *purpose ? format("%s (%s)", call, purpose) : copy_string(call);
}

static void print_warning(const json_t *warning) {
  print_row("warning", text_at(warning, "message"));
  print_line(ROW "  cure: %s", "", text_at(warning, "cure"));
}

static void print_gain(const json_t *time) {
  char *alone = gain_in_words(time, "estimated_gain");
  char *campaign = gain_in_words(time, "estimated_campaign_gain");
  char *forked = duration_in_words(decimal_at(time, "forked_run"));
  if (*alone) {
    print_line(ROW "an estimate: %s times the fork server's speed%s%s%s", "gain", alone,
               *campaign ? "; " : "", campaign, *campaign ? " with afl-fuzz's own time" : "");
    print_line(ROW "one run under the fork server was measured at %s", "forked", forked);
  }
  free(alone);
  free(campaign);
  free(forked);
}

static void print_time(const json_t *time) {
  if (!json_is_object(time)) {
    print_row("time", "not recorded, so the gain is unknown; a rebuilt target records it");
    return;
  }
  print_gain(time);
  double run = decimal_at(time, "run");
  json_t *shares = json_array();
  for (size_t i = 0; i < PARTS_OF_A_RUN; i++)
    json_array_append_new(shares,
                          json_sprintf("%s %.0f%%", parts_of_a_run[i].words,
                                       100 * decimal_at(time, parts_of_a_run[i].key) / run));
  char *joined = join_texts(shares, PARTS_OF_A_RUN);
  char *whole = duration_in_words(run);
  print_line(ROW "%s a run: %s", "time", whole, joined);
  free(whole);
  free(joined);
  json_decref(shares);
}

static void print_runs(const char *label, const json_t *server) {
  print_line(ROW "%llu: %.1f%% in place, %llu needed a new runner, %llu forked", label,
             count_at(server, "runs"), tenths(decimal_at(server, "in_place_percent")),
             count_at(server, "runs_replaced"), count_at(server, "runs_forked"));
}

static void print_watched(const json_t *server) {
  const json_t *calls = json_object_get(server, "watched_by");
  for (size_t i = 0; i < json_array_size(calls) && i < MOST_CALLS; i++) {
    const json_t *call = json_array_get(calls, i);
    char *name = call_in_words(text_at(call, "call"));
    print_line(ROW "%llu call%s of %s", i ? "" : "watched", count_at(call, "count"),
               plural(count_at(call, "count")), name);
    free(name);
  }
}

static void print_causes(const json_t *causes) {
  for (size_t i = 0; i < json_array_size(causes); i++) {
    const json_t *cause = json_array_get(causes, i);
    print_line(ROW "%llu by %s: %s", i ? "" : "replaced", count_at(cause, "count"),
               text_at(cause, "cause"), text_at(cause, "meaning"));
    print_line(ROW "  cure: %s", "", text_at(cause, "cure"));
  }
}

static void print_globals(const json_t *server) {
  const json_t *globals = json_object_get(server, "hot_globals");
  json_t *names = json_array();
  for (size_t i = 0; i < json_array_size(globals); i++) {
    const json_t *global = json_array_get(globals, i);
    unsigned long long pages = count_at(global, "hot_pages");
    json_array_append_new(
        names, pages > 1 ? json_sprintf("%s (%llu pages)", text_at(global, "name"), pages)
                         : json_string(text_at(global, "name")));
  }
  char *joined = join_texts(names, MOST_GLOBALS);
  print_row("globals", *joined ? joined : text_at(server, "hot_globals_note"));
  free(joined);
  json_decref(names);
}

static void print_restoring(const json_t *server) {
  const char *reason = text_at(server, "snapshot_reason");
  print_line(ROW "%s%s%s", "snapshot", reword(snapshot_places, text_at(server, "snapshot")),
             *reason ? "; " : "", reason);
  print_row("obstacle", text_at(server, "in_the_way"));
  unsigned long long warm_ups = count_at(server, "warm_up_inputs");
  if (warm_ups)
    print_line(ROW "runs start after %llu input%s, kept in %s; %llu run%s had none", "warm-up",
               warm_ups, plural(warm_ups), text_at(server, "warm_up_folder"),
               count_at(server, "cold_runs"), plural(count_at(server, "cold_runs")));
  char *breaker =
      call_in_words(count_at(server, "seals_broken") ? text_at(server, "seal_broken_by") : "");
  if (count_at(server, "runs_sealed") || count_at(server, "seals_broken"))
    print_line(ROW "%llu runs were served from memory; %llu more had to leave it%s%s", "sealed",
               count_at(server, "runs_sealed"), count_at(server, "seals_broken"),
               *breaker ? ", lately for " : "", breaker);
  free(breaker);
  if (count_at(server, "cache_hits") || count_at(server, "cache_misses"))
    print_line(ROW "%llu hits, %llu misses", "prefixes", count_at(server, "cache_hits"),
               count_at(server, "cache_misses"));
  print_line(ROW "%llu hot, %.1f changed per run; %llu scans, %llu of them full", "pages",
             count_at(server, "hot_pages"), decimal_at(server, "dirty_pages"),
             count_at(server, "scans"), count_at(server, "full_scans"));
  print_globals(server);
}

static void print_server(const json_t *server) {
  print_row("target", text_at(server, "target"));
  print_row("reason", text_at(server, "mode_reason"));
  print_row("cure", text_at(server, "mode_cure"));
  print_row("input", text_at(server, "input"));
  print_row("disabled", text_at(server, "disabled"));
  if (count_at(server, "runs") == 0) return;
  print_time(json_object_get(server, "time"));
  print_runs("runs", server);
  print_causes(json_object_get(server, "replaced_by"));
  print_watched(server);
  if (count_at(server, "snapshots")) print_restoring(server);
}

static void print_other(const char *label, const json_t *server) {
  char *gain = gain_in_words(json_object_get(server, "time"), "estimated_gain");
  if (count_at(server, "runs")) print_runs(label, server);
  print_row(label, text_at(server, "mode_reason"));
  if (*gain) print_line(ROW "  an estimate: %s times the fork server's speed", "", gain);
  free(gain);
}

static void print_sanitizers(const json_t *servers) {
  for (size_t i = 0; i < json_array_size(servers); i++) {
    const json_t *server = json_array_get(servers, i);
    print_row("sanitizer", text_at(server, "target"));
    print_other("", server);
  }
}

void print_instance(const json_t *instance) {
  const char *verdict = text_at(instance, "verdict");
  const json_t *server = json_object_get(instance, "stats");
  const json_t *warnings = json_object_get(instance, "warnings");
  const json_t *messages = json_object_get(instance, "messages");
  print_line("%s (%s): %s", text_at(instance, "folder"), state_in_words(instance),
             text_at(instance, "headline"));
  for (size_t i = 0; i < json_array_size(warnings); i++) print_warning(json_array_get(warnings, i));
  if (strcmp(verdict, "stale") == 0) {
    print_row("reason", "afl-fuzz has run since it was written, or is paused");
    print_row("cure", "if the target is now a plain build, rebuild it with CC=closurex-cc");
  } else if (strcmp(verdict, "not-closurex") == 0) {
    print_row("reason", "the target wrote no closurex_stats");
    print_row("cure", "rebuild it with CC=closurex-cc CXX=closurex-c++, and unset AFL_NO_FORKSRV");
  } else {
    print_server(server);
  }
  print_other("cmplog", json_object_get(instance, "cmplog"));
  print_sanitizers(json_object_get(instance, "sanitizers"));
  for (size_t i = 0; i < json_array_size(messages); i++)
    print_row(i ? "" : "log", json_string_value(json_array_get(messages, i)));
}

static void print_folders(const char *label, const char *text, const json_t *folders) {
  char *joined = join_texts(folders, MOST_FOLDERS);
  if (*joined) print_line(ROW "%s%s", label, text, joined);
  free(joined);
}

static void print_elsewhere(const json_t *instances) {
  json_t *folders = json_array();
  for (size_t i = 0; i < json_array_size(instances); i++) {
    const json_t *instance = json_array_get(instances, i);
    if (strcmp(text_at(instance, "state"), "elsewhere") == 0)
      json_array_append(folders, json_object_get(instance, "folder"));
  }
  print_folders("elsewhere", "", folders);
  json_decref(folders);
}

static void print_groups(const json_t *summary) {
  const json_t *headlines = json_object_get(summary, "headlines");
  const json_t *warnings = json_object_get(summary, "warnings");
  for (size_t i = 0; i < json_array_size(headlines); i++) {
    const json_t *folders = json_object_get(json_array_get(headlines, i), "folders");
    char *text = format("%zu: %s: ", json_array_size(folders),
                        text_at(json_array_get(headlines, i), "headline"));
    print_folders(i ? "" : "instances", text, folders);
    free(text);
  }
  for (size_t i = 0; i < json_array_size(warnings); i++) {
    print_warning(json_array_get(warnings, i));
    print_folders("", "  in ", json_object_get(json_array_get(warnings, i), "folders"));
  }
}

void print_campaign(const char *out_dir, const json_t *report) {
  const json_t *summary = json_object_get(report, "summary");
  print_line("%s: %llu instances: %llu running here, %llu on other machines, %llu finished",
             out_dir, count_at(summary, "instances"), count_at(summary, "running"),
             count_at(summary, "elsewhere"), count_at(summary, "finished"));
  if (decimal_at(summary, "execs_per_sec") > 0)
    print_line(ROW "%.0f runs a second", "speed", decimal_at(summary, "execs_per_sec"));
  print_line(ROW "%llu", "runs", count_at(summary, "execs_done"));
  print_line(ROW "%llu of %llu, in the instance that has most", "edges",
             count_at(summary, "edges_found"), count_at(summary, "total_edges"));
  print_line(ROW "crashes %llu, hangs %llu", "saved", count_at(summary, "saved_crashes"),
             count_at(summary, "saved_hangs"));
  print_elsewhere(json_object_get(report, "instances"));
  print_groups(summary);
}
