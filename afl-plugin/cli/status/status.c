// `closurex status`: its command line, and the gate for CI.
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

static const char usage[] =
    "Usage: closurex status [OPTIONS] OUT_DIR\n"
    "\n"
    "Tells for each instance in an afl-fuzz output folder whether its runs are restored in\n"
    "place and, if not, why and what to do. The campaign may be running or finished.\n"
    "\n"
    "  --min-in-place PERCENT  require this share of each instance's runs to be in place\n"
    "  --json                  print the report as JSON\n"
    "\n"
    "Exit status: 0 reported; 1 an instance is below --min-in-place; 2 could not report.\n";

struct request {
  bool json, help, gated;
  double least_percent;
};

static void read_options(int argc, char **argv, struct request *request) {
  static const struct option options[] = {{"min-in-place", required_argument, NULL, 'M'},
                                          {"json", no_argument, NULL, 'J'},
                                          {"help", no_argument, NULL, 'h'},
                                          {0}};
  for (int code = 0; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
    switch (code) {
    case 'M':
      request->gated = true;
      if (!parse_decimal(optarg, &request->least_percent) || request->least_percent > 100)
        fail("--min-in-place takes a number from 0 to 100, such as 99.5, not '%s'", optarg);
      break;
    case 'J': request->json = true; break;
    case 'h': request->help = true; break;
    default: fail_bad_option(code, argv);
    }
  }
}

// Without current figures, no run is known to be in place.
static double percent_in_place(const json_t *instance) {
  if (strcmp(text_at(instance, "verdict"), "stale") == 0) return 0;
  return decimal_at(json_object_get(instance, "stats"), "in_place_percent");
}

static json_t *make_status(const char *out_dir, const struct request *request) {
  struct strings folders = find_instances(out_dir);
  if (folders.count == 0)
    fail("no afl-fuzz instance in %s. Give the folder that follows afl-fuzz's -o.", out_dir);
  json_t *instances = json_array();
  json_t *below = json_array();
  for (size_t i = 0; i < folders.count; i++) {
    json_t *instance = describe_instance(folders.items[i]);
    if (percent_in_place(instance) < request->least_percent)
      json_array_append(below, json_object_get(instance, "folder"));
    json_array_append_new(instances, instance);
  }
  strings_free(&folders);
  return json_pack("{si so so so}", "format_version", 1, "min_in_place",
                   request->gated ? json_real(request->least_percent) : json_null(), "below", below,
                   "instances", instances);
}

static void print_status(const json_t *report) {
  const json_t *instances = json_object_get(report, "instances");
  const json_t *below = json_object_get(report, "below");
  for (size_t i = 0; i < json_array_size(instances); i++) {
    if (i) putchar('\n');
    print_instance(json_array_get(instances, i));
  }
  if (json_array_size(below)) putchar('\n');
  for (size_t i = 0; i < json_array_size(below); i++)
    print_line("Below %g%% in place: %s", decimal_at(report, "min_in_place"),
               json_string_value(json_array_get(below, i)));
}

int status_main(int argc, char **argv) {
  struct request request = {0};
  read_options(argc, argv, &request);
  if (request.help) {
    fputs(usage, stdout);
    return 0;
  }
  if (argc - optind != 1) fail("give one afl-fuzz output folder; see 'closurex status --help'");
  json_t *report = make_status(argv[optind], &request);
  bool passed = json_array_size(json_object_get(report, "below")) == 0;
  if (request.json)
    print_json(json_incref(report));
  else
    print_status(report);
  json_decref(report);
  return passed ? 0 : 1;
}
