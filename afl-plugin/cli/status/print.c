// One instance's status as text, made from its JSON so that the two agree.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/instance.h"

enum { MOST_GLOBALS = 8 };

#define ROW "  %-10s"

struct wording {
  const char *key, *text;
};

static const struct wording headlines[] = {
    {"fast", "on the fast path"},
    {"slow", "often off the fast path"},
    {"forking", "off the fast path: it forks for each run"},
    {"no-runs", "no runs counted"},
    {"not-closurex", "not a ClosureX build"},
    {"stale", "closurex_stats is stale"},
    {NULL, NULL},
};

static const struct wording snapshot_places[] = {
    {"main", "at the entry of main"},
    {"init", "where the program asks for it"},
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

static void print_runs(const char *label, const json_t *server) {
  print_line(ROW "%llu: %.1f%% in place, %llu needed a new runner, %llu forked", label,
             count_at(server, "runs"), tenths(decimal_at(server, "in_place_percent")),
             count_at(server, "runs_replaced"), count_at(server, "runs_forked"));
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
  const char *breaker = text_at(server, "seal_broken_by");
  if (count_at(server, "runs_sealed") || count_at(server, "seals_broken"))
    print_line(ROW "%llu runs; %llu attempts were made again%s%s", "sealed",
               count_at(server, "runs_sealed"), count_at(server, "seals_broken"),
               *breaker ? ", lately for " : "", breaker);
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
  if (count_at(server, "runs") == 0) return;
  print_runs("runs", server);
  print_causes(json_object_get(server, "replaced_by"));
  if (count_at(server, "snapshots")) print_restoring(server);
}

void print_instance(const json_t *instance) {
  const char *verdict = text_at(instance, "verdict");
  const json_t *server = json_object_get(instance, "stats");
  const json_t *cmplog = json_object_get(instance, "cmplog");
  const json_t *messages = json_object_get(instance, "messages");
  print_line("%s (%s): %s", text_at(instance, "folder"),
             json_is_true(json_object_get(instance, "running")) ? "running" : "finished",
             reword(headlines, verdict));
  if (strcmp(verdict, "stale") == 0) {
    print_row("reason", "afl-fuzz has run since it was written, or is paused");
    print_row("cure", "if the target is now a plain build, rebuild it with CC=closurex-cc");
  } else if (strcmp(verdict, "not-closurex") == 0) {
    print_row("reason", "the target wrote no closurex_stats");
    print_row("cure", "rebuild it with CC=closurex-cc CXX=closurex-c++, and unset AFL_NO_FORKSRV");
  } else {
    print_server(server);
  }
  if (count_at(cmplog, "runs")) print_runs("cmplog", cmplog);
  print_row("cmplog", text_at(cmplog, "mode_reason"));
  for (size_t i = 0; i < json_array_size(messages); i++)
    print_row(i ? "" : "log", json_string_value(json_array_get(messages, i)));
}
