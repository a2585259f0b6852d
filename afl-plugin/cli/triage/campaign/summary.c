// What `closurex triage` prints.
#include "afl-plugin/cli/triage/campaign/summary.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/crash/report.h"
#include "afl-plugin/cli/triage/values.h"

enum { SUMMARY_VERSION = 1, MOST_REASONS = 10 };

static json_t *describe_bug(const struct bug *bug, const char *bundles) {
  const json_t *crash =
      bug->manifest ? json_object_get(bug->manifest, "crash") : crash_of(bug->example);
  bool pinned = bug->manifest ? !flag_at(json_object_get(bug->manifest, "run"), "aslr")
                              : flag_at(bug->example->verdict, "pinned");
  char *folder = bug->manifest ? join_path(bundles, bug_id(bug)) : NULL;
  char *title = crash_title(crash);
  json_t *json =
      json_pack("{sssosssssIsIsO}", "id", bug_id(bug), "bundle", json_exact(folder), "kind",
                text_at(crash, "kind"), "title", title, "crashes", (json_int_t)bug->crashes,
                "hangs", (json_int_t)bug->hangs, "sites", bug->sites);
  json_object_update_new(json, json_pack("{sO?sO?sbsO?}", "reproduced",
                                         json_object_get(crash, "reproduced"), "runs",
                                         json_object_get(crash, "runs"), "pinned", pinned, "frames",
                                         json_object_get(crash, "frames")));
  json_object_set_new(json, "warm_up_inputs",
                      json_integer((json_int_t)bug->example->setup->warm_up.count));
  free(title);
  free(folder);
  return json;
}

static json_t *describe_finding(const struct finding *finding, const struct bugs *bugs) {
  const json_t *crash = crash_of(finding);
  const json_t *verdict = finding->verdict;
  return json_pack("{sosssIss?sO?sO?}", "file", json_exact(finding->path), "status",
                   text_at(verdict, "status"), "runs", number_at(verdict, "runs"), "bug",
                   crash ? bug_id(&bugs->items[finding->bug]) : NULL, "stack_hash",
                   json_object_get(crash, "stack_hash"), "reason",
                   json_object_get(verdict, "reason"));
}

static void count_in(json_t *counts, const char *key) {
  json_object_set_new(counts, key, json_integer(number_at(counts, key) + 1));
}

// Adds the hang files to the summary, or else the crash files.
static void list_findings(json_t *summary, const struct findings *findings, const struct bugs *bugs,
                          bool hangs) {
  json_t *counts = json_pack("{sisisi}", REPRODUCED, 0, NOT_REPRODUCED, 0, NOT_KNOWN, 0);
  json_t *list = json_array();
  for (size_t i = 0; i < findings->count; i++) {
    if (is_hang_file(&findings->items[i]) != hangs) continue;
    json_array_append_new(list, describe_finding(&findings->items[i], bugs));
    count_in(counts, text_at(findings->items[i].verdict, "status"));
  }
  json_object_set_new(summary, hangs ? "hang_counts" : "counts", counts);
  json_object_set_new(summary, hangs ? "hangs" : "crashes", list);
}

json_t *summarise(const struct findings *findings, const struct bugs *bugs, const char *bundles) {
  json_t *listed_bugs = json_array();
  for (size_t i = 0; i < bugs->count; i++)
    json_array_append_new(listed_bugs, describe_bug(&bugs->items[i], bundles));
  json_t *summary = json_pack("{siso}", "format_version", SUMMARY_VERSION, "bugs", listed_bugs);
  list_findings(summary, findings, bugs, false);
  list_findings(summary, findings, bugs, true);
  return summary;
}

static void print_bug(const json_t *bug) {
  size_t sites = json_array_size(json_object_get(bug, "sites"));
  char *more = sites > 1 ? format(", and %zu more line%s", sites - 1, plural(sites - 1)) : NULL;
  char *count = number_at(bug, "runs") == 0
                    ? copy_string("no bundle")
                    : format("%lld of %lld%s", number_at(bug, "reproduced"), number_at(bug, "runs"),
                             flag_at(bug, "pinned") ? "" : " unpinned");
  print_line("%-16s  %7lld  %-10s  %s%s%s", text_at(bug, "id"),
             number_at(bug, "crashes") + number_at(bug, "hangs"), count, text_at(bug, "title"),
             more ? more : "",
             number_at(bug, "warm_up_inputs") ? " (only after warm-up inputs)" : "");
  free(count);
  free(more);
}

// One line for each reason why crashes did not come back, with an example.
static void print_reasons(const json_t *crashes) {
  json_t *counts = json_object();
  json_t *examples = json_object();
  for (size_t i = 0; i < json_array_size(crashes); i++) {
    const json_t *crash = json_array_get(crashes, i);
    if (text_is(crash, "status", REPRODUCED)) continue;
    char *key = format("%s: %s", text_at(crash, "status"), text_at(crash, "reason"));
    if (!json_object_get(counts, key))
      json_object_set(examples, key, json_object_get(crash, "file"));
    count_in(counts, key);
    free(key);
  }
  void *at = json_object_iter(counts);
  for (int shown = 0; at && shown < MOST_REASONS; shown++, at = json_object_iter_next(counts, at)) {
    const char *key = json_object_iter_key(at);
    char *example = exact_text(json_object_get(examples, key));
    print_line("  %lld %s; such as %s", number_at(counts, key), key, example);
    free(example);
  }
  if (at) print_line("  --json lists the other reasons");
  json_decref(examples);
  json_decref(counts);
}

static void print_totals(size_t bugs, const json_t *files, const json_t *counts, const char *kind) {
  print_line("%zu bug%s in %zu %s file%s: %lld reproduced, %lld not reproduced, %lld unknown", bugs,
             plural(bugs), json_array_size(files), kind, plural(json_array_size(files)),
             number_at(counts, REPRODUCED), number_at(counts, NOT_REPRODUCED),
             number_at(counts, NOT_KNOWN));
  print_reasons(files);
}

void print_summary(const json_t *summary) {
  const json_t *bugs = json_object_get(summary, "bugs");
  const json_t *hangs = json_object_get(summary, "hangs");
  size_t count = json_array_size(bugs);
  size_t from_crashes = 0;
  bool has_hangs = json_array_size(hangs) > 0;
  if (count)
    print_line("%-16s  %7s  %-10s  %s", "ID", has_hangs ? "FILES" : "CRASHES", "REPRODUCED", "BUG");
  for (size_t i = 0; i < count; i++) {
    print_bug(json_array_get(bugs, i));
    from_crashes += number_at(json_array_get(bugs, i), "crashes") > 0;
  }
  if (count) putchar('\n');
  print_totals(from_crashes, json_object_get(summary, "crashes"),
               json_object_get(summary, "counts"), "crash");
  if (has_hangs)
    print_totals(count - from_crashes, hangs, json_object_get(summary, "hang_counts"), "hang");
}
