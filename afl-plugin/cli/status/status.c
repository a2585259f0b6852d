// `closurex status`: its command line, and the gates for CI.
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "afl-plugin/cli/commands.h"
#include "afl-plugin/cli/common/campaign.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/options.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/instance.h"
#include "afl-plugin/cli/status/page.h"
#include "afl-plugin/cli/status/print.h"
#include "afl-plugin/cli/status/summary.h"

enum { MOST_IN_FULL = 4 };

static const char usage[] =
    "Usage: closurex status [OPTIONS] OUT_DIR\n"
    "\n"
    "Tells for each instance in an afl-fuzz output folder what it gains over the fork server,\n"
    "where its time goes, and what to change. The campaign may be running or finished.\n"
    "\n"
    "  --each                  describe each instance, even if there are more than four\n"
    "  --min-gain TIMES        require this estimated gain of each instance\n"
    "  --min-in-place PERCENT  require this share of each instance's runs to be in place\n"
    "  --json                  print the report as JSON\n"
    "  --html                  print a web page with edges and speed over time, and the bugs\n"
    "  --bundles FOLDER        where triage put the bugs (default: bundles)\n"
    "\n"
    "Exit status: 0 reported; 1 an instance is below what is required; 2 could not report.\n";

struct request {
  bool json, html, each, help;
  const char *bundles;
  double least_percent, least_gain; // negative if not asked for
};

static void read_options(int argc, char **argv, struct request *request) {
  static const struct option options[] = {{"min-in-place", required_argument, NULL, 'M'},
                                          {"min-gain", required_argument, NULL, 'G'},
                                          {"each", no_argument, NULL, 'E'},
                                          {"html", no_argument, NULL, 'H'},
                                          {"bundles", required_argument, NULL, 'B'},
                                          {"json", no_argument, NULL, 'J'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  for (int code = 0; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
    switch (code) {
    case 'M':
      if (!parse_decimal(optarg, &request->least_percent) || request->least_percent > 100)
        fail("--min-in-place takes a number from 0 to 100, such as 99.5, not '%s'", optarg);
      break;
    case 'G':
      if (!parse_decimal(optarg, &request->least_gain))
        fail("--min-gain takes a number, such as 2.5, not '%s'", optarg);
      break;
    case 'E': request->each = true; break;
    case 'H': request->html = true; break;
    case 'B': request->bundles = optarg; break;
    case 'J': request->json = true; break;
    case 'h': request->help = true; break;
    default: fail_bad_option(code, argv);
    }
  }
}

// Without current figures, no run is known to be in place, and nothing to be gained.
static const json_t *current_figures(const json_t *instance) {
  return strcmp(text_at(instance, "verdict"), "stale") ? json_object_get(instance, "stats") : NULL;
}

static double percent_in_place(const json_t *instance) {
  return decimal_at(current_figures(instance), "in_place_percent");
}

static double estimated_gain(const json_t *instance) {
  return decimal_at(json_object_get(current_figures(instance), "time"), "estimated_gain");
}

static json_t *list_below(const json_t *instances, double (*measure)(const json_t *),
                          double least) {
  json_t *below = json_array();
  for (size_t i = 0; i < json_array_size(instances); i++)
    if (measure(json_array_get(instances, i)) < least)
      json_array_append(below, json_object_get(json_array_get(instances, i), "folder"));
  return below;
}

static json_t *json_least(double least) { return least < 0 ? json_null() : json_real(least); }

static json_t *make_status(const struct strings *folders, const struct request *request) {
  json_t *instances = describe_instances(folders);
  return json_pack("{si so so so so so so}", "format_version", 1, "min_in_place",
                   json_least(request->least_percent), "below",
                   list_below(instances, percent_in_place, request->least_percent), "min_gain",
                   json_least(request->least_gain), "below_gain",
                   list_below(instances, estimated_gain, request->least_gain), "summary",
                   summarise_instances(instances), "instances", instances);
}

static void print_gates(const json_t *report) {
  const json_t *below = json_object_get(report, "below");
  const json_t *below_gain = json_object_get(report, "below_gain");
  if (json_array_size(below) || json_array_size(below_gain)) putchar('\n');
  for (size_t i = 0; i < json_array_size(below); i++)
    print_line("Below %g%% in place: %s", decimal_at(report, "min_in_place"),
               json_string_value(json_array_get(below, i)));
  for (size_t i = 0; i < json_array_size(below_gain); i++)
    print_line("Below a gain of %g, or without an estimate: %s", decimal_at(report, "min_gain"),
               json_string_value(json_array_get(below_gain, i)));
}

static void print_status(const char *out_dir, const json_t *report, bool each) {
  const json_t *instances = json_object_get(report, "instances");
  size_t count = json_array_size(instances);
  bool in_full = each || count <= MOST_IN_FULL;
  for (size_t i = 0; in_full && i < count; i++) {
    print_instance(json_array_get(instances, i));
    if (count > 1) putchar('\n');
  }
  if (count > 1) print_campaign(out_dir, report);
  if (!in_full) puts("\nFor details, give one instance's folder, or --each.");
  print_gates(report);
}

int status_main(int argc, char **argv) {
  struct request request = {.least_percent = -1, .least_gain = -1};
  read_options(argc, argv, &request);
  if (request.help) {
    fputs(usage, stdout);
    return 0;
  }
  if (argc - optind != 1)
    fail("give one afl-fuzz output folder%s; see 'closurex status --help'",
         request.html ? ", and send the page to a file with >" : "");
  if (request.json && request.html) fail("give --json or --html, not both");
  if (request.bundles && !request.html) fail("--bundles is for the page: give --html too");
  const char *out_dir = argv[optind];
  struct strings folders = find_instances(out_dir);
  if (folders.count == 0)
    fail("no afl-fuzz instance in %s. Give the folder that follows afl-fuzz's -o.", out_dir);
  json_t *report = make_status(&folders, &request);
  bool passed = json_array_size(json_object_get(report, "below")) == 0 &&
                json_array_size(json_object_get(report, "below_gain")) == 0;
  if (request.json)
    print_json(json_incref(report));
  else if (request.html)
    print_page(out_dir, &folders, report, request.bundles);
  else
    print_status(out_dir, report, request.each);
  json_decref(report);
  strings_free(&folders);
  return passed ? 0 : 1;
}
