// The report of `closurex status` as one web page that needs no other file. All text from the
// campaign goes through put_text(), and the page forbids scripts and fetching besides.
#include "afl-plugin/cli/status/page.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/bugs.h"
#include "afl-plugin/cli/status/chart.h"
#include "afl-plugin/cli/status/print.h"

enum { MOST_FOLDERS = 5 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en><meta charset=utf-8>\n"
    "<meta http-equiv=Content-Security-Policy "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<style>\n"
    ":root { color-scheme: light dark; --line: #8884; --accent: #2f7de1 }\n"
    "body { font: 15px/1.5 system-ui, sans-serif; max-width: 70em; margin: 2em auto;\n"
    "  padding: 0 1em; overflow-wrap: anywhere }\n"
    "h1 { font-size: 1.6em; margin-bottom: 0 } h2 { font-size: 1.2em; margin-top: 1.8em }\n"
    "dl, .charts { display: flex; flex-wrap: wrap; gap: 1em 2.5em; margin: 1.5em 0 }\n"
    "dd { font-size: 1.5em; margin: 0 } dt, small { opacity: .7 }\n"
    "figure { flex: 1 1 22em; margin: 0 } figcaption { font-weight: 600 }\n"
    "svg text { fill: currentColor; font-size: 12px } .grid { stroke: var(--line) }\n"
    "polyline { fill: none; stroke: var(--accent); stroke-width: 2 }\n"
    "circle { fill: var(--accent) }\n"
    ".warning { border-left: 4px solid #e0940b; padding-left: .8em }\n"
    "details { border-bottom: 1px solid var(--line); padding: .4em 0 }\n"
    "pre, .wide { overflow-x: auto } table { border-collapse: collapse; width: 100%; min-width: "
    "50em }\n"
    "table { overflow-wrap: normal }\n"
    "th, td { border-bottom: 1px solid var(--line); padding: .3em .6em; text-align: left }\n"
    "tr > :nth-child(n+4) { text-align: right; white-space: nowrap }\n"
    "</style>\n";

static void put_text(const char *text) {
  char *safe = printable(text);
  for (const char *at = safe; *at; at++) {
    if (strchr("<>&\"'", *at))
      printf("&#%d;", *at);
    else
      putchar(*at);
  }
  free(safe);
}

// `before` and `after` are markup.
static void put(const char *before, const char *text, const char *after) {
  fputs(before, stdout);
  put_text(text);
  fputs(after, stdout);
}

// With a comma between thousands.
static void put_number(const char *before, double number, const char *after) {
  char *digits = format("%.0f", number);
  fputs(before, stdout);
  for (const char *at = digits; *at; at++)
    printf("%s%c", at > digits && strlen(at) % 3 == 0 ? "," : "", *at);
  fputs(after, stdout);
  free(digits);
}

static void print_figure(const char *name, double number) {
  put("<div><dt>", name, "");
  put_number("<dd>", number, "</div>\n");
}

static void print_heading(const char *out_dir, const json_t *summary) {
  char date[32] = "";
  strftime(date, sizeof date, "%F %R UTC", gmtime(&(time_t){time(NULL)}));
  fputs(head, stdout);
  put("<title>Campaign ", out_dir, "</title>\n");
  put("<h1>Campaign ", out_dir, "</h1>\n");
  printf("<small>As of %s. Instances: %llu running here, %llu on other machines, %llu finished."
         "</small>\n<dl>\n",
         date, count_at(summary, "running"), count_at(summary, "elsewhere"),
         count_at(summary, "finished"));
  print_figure("Runs", decimal_at(summary, "execs_done"));
  if (decimal_at(summary, "execs_per_sec") > 0)
    print_figure("Runs a second", decimal_at(summary, "execs_per_sec"));
  print_figure("Edges", decimal_at(summary, "edges_found"));
  print_figure("Saved crashes", decimal_at(summary, "saved_crashes"));
  print_figure("Saved hangs", decimal_at(summary, "saved_hangs"));
  puts("</dl>");
}

static void print_warnings(const json_t *warnings) {
  for (size_t i = 0; i < json_array_size(warnings); i++) {
    const json_t *warning = json_array_get(warnings, i);
    char *folders = join_texts(json_object_get(warning, "folders"), MOST_FOLDERS);
    put("<p class=warning><b>Warning:</b> ", text_at(warning, "message"), ".<br>");
    put("Cure: ", text_at(warning, "cure"), ".<br>");
    put("<small>In ", folders, "</small></p>\n");
    free(folders);
  }
}

static void print_charts(const struct strings *folders, const json_t *instances) {
  struct history history;
  read_history(folders, instances, &history);
  if (history.seconds == 0) {
    puts("<p>afl-fuzz has not yet written figures over time. It does so after a minute.</p>");
    return;
  }
  puts("<div class=charts>");
  print_chart("Edges, in the instance that has most", history.edges, history.seconds);
  print_chart("Runs a second, of all instances", history.speed, history.seconds);
  puts("</div>");
  if (history.edges[0] < 0) puts("<small>afl-fuzz records no edges in its first minute.</small>");
}

static void print_bug(const json_t *bug) {
  bool is_whole = !*text_at(bug, "problem");
  put("<details><summary><code>", text_at(bug, "id"), "</code> ");
  put(is_whole ? "" : "This bundle cannot be read: ", text_at(bug, is_whole ? "title" : "problem"),
      "</summary>\n");
  if (*text_at(bug, "summary")) put("<p>", text_at(bug, "summary"), "</p>\n");
  char *frames = copy_string(text_at(bug, "frames"));
  fputs("<pre>", stdout);
  for (char *rest = frames; rest && *rest;) put("", strsep(&rest, "\n"), "\n");
  fputs("</pre>", stdout);
  free(frames);
  if (is_whole) put("<small>Found ", text_at(bug, "found"), "</small>");
  puts("</details>");
}

static void print_bugs(const char *bundles, const json_t *bugs) {
  puts("<h2>Bugs</h2>");
  if (!bundles) {
    puts("<p>No bundles were found. <code>closurex triage</code> groups the crashes into bugs, and "
         "<code>--bundles</code> names the folder that it wrote.</p>");
    return;
  }
  size_t count = json_array_size(bugs);
  printf("<p>Triage has put %zu bundle%s, one for each bug, in ", count, plural(count));
  put("<code>", bundles, "</code>.</p>\n");
  for (size_t i = 0; i < count; i++) print_bug(json_array_get(bugs, i));
}

static void print_row(const json_t *instance) {
  static const char *const figures[] = {"execs_per_sec", "edges_found", "saved_crashes",
                                        "saved_hangs"};
  bool has_gain = strcmp(text_at(instance, "speed"), "unknown") != 0;
  char *gain =
      gain_in_words(json_object_get(json_object_get(instance, "stats"), "time"), "estimated_gain");
  put("<tr><td>", text_at(instance, "folder"), "");
  put("<td>", state_in_words(instance), "");
  put("<td>", text_at(instance, "headline"), "");
  put("<td>", has_gain ? gain : "", has_gain ? "&times;" : "");
  for (size_t i = 0; i < COUNT_OF(figures); i++)
    put_number("<td>", decimal_at(json_object_get(instance, "fuzzer"), figures[i]), "");
  putchar('\n');
  free(gain);
}

void print_page(const char *out_dir, const struct strings *folders, const json_t *report,
                const char *bundles) {
  const json_t *summary = json_object_get(report, "summary");
  const json_t *instances = json_object_get(report, "instances");
  if (!bundles && is_folder("bundles")) bundles = "bundles";
  json_t *bugs = bundles ? list_bugs(bundles) : NULL; // first, because it may fail
  print_heading(out_dir, summary);
  print_warnings(json_object_get(summary, "warnings"));
  print_charts(folders, instances);
  print_bugs(bundles, bugs);
  puts("<h2>Instances</h2>\n<div class=wide><table>\n<tr><th>Folder<th>State<th>How it fares"
       "<th>Estimated gain<th>Runs a second<th>Edges<th>Crashes<th>Hangs");
  for (size_t i = 0; i < json_array_size(instances); i++) print_row(json_array_get(instances, i));
  puts("</table></div>\n</html>");
  json_decref(bugs);
}
