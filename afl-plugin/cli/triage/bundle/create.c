// Writing one bug's bundle. The reproduction count comes from running the bundle itself.
#include "afl-plugin/cli/triage/bundle/create.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/binary.h"
#include "afl-plugin/cli/triage/bundle/footprint.h"
#include "afl-plugin/cli/triage/bundle/manifest.h"
#include "afl-plugin/cli/triage/bundle/stage.h"
#include "afl-plugin/cli/triage/crash/minimise.h"
#include "afl-plugin/cli/triage/crash/report.h"
#include "afl-plugin/cli/triage/crash/signature.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

enum { LARGE_INPUT_BYTES = 1 << 20 };

static bool is_hang(const struct bundle_request *request) {
  return text_is(request->crash, "kind", HANG);
}

static json_t *describe_entry(const char *folder, const char *name) {
  char *path = join_path(folder, name);
  char *digest = digest_file(path);
  if (!digest) fail("cannot read %s: %s", path, strerror(errno));
  json_t *entry = json_pack("{sosssI}", "file", json_exact(name), "sha256", digest, "size",
                            (json_int_t)file_size(path));
  free(digest);
  free(path);
  return entry;
}

// Copies `path` to FOLDER/PART/NAME, with a number before a name that is taken.
static json_t *add_file(const char *folder, const char *part, const char *path) {
  char *copy = format("%s/%s/%s", folder, part, file_name(path));
  for (int number = 2; access(copy, F_OK) == 0; number++) {
    free(copy);
    copy = format("%s/%s/%d-%.200s", folder, part, number, file_name(path));
  }
  copy_file(path, copy);
  json_t *entry = describe_entry(folder, copy + strlen(folder) + 1);
  json_object_set_new(entry, "path", json_exact(path));
  free(copy);
  return entry;
}

static json_t *add_files(const char *folder, const char *part, const struct strings *paths) {
  json_t *entries = json_array();
  for (size_t i = 0; i < paths->count; i++)
    json_array_append_new(entries, add_file(folder, part, paths->items[i]));
  return entries;
}

static json_t *time_found(const char *input) {
  struct stat status = {0};
  struct tm parts;
  char text[sizeof "YYYY-MM-DDTHH:MM:SSZ"];
  bool known = stat(input, &status) == 0 && gmtime_r(&status.st_mtime, &parts) &&
               strftime(text, sizeof text, "%FT%TZ", &parts);
  return known ? json_string(text) : json_null();
}

static void add_inputs(const char *folder, const struct bundle_request *request, json_t *manifest) {
  char *input = join_path(folder, "input");
  char *smallest = join_path(folder, "input.min");
  copy_file(request->input, input);
  if (is_hang(request)) // each try would take the whole time limit
    copy_file(input, smallest);
  else
    minimise(request->recipe, input, text_at(request->crash, "stack_hash"), smallest);
  json_t *entry = describe_entry(folder, "input");
  json_object_set_new(entry, "name", json_exact(file_name(request->input)));
  json_object_set_new(manifest, "input", entry);
  json_object_set_new(manifest, "minimised", describe_entry(folder, "input.min"));
  free(smallest);
  free(input);
}

// Stopping at each system call is slow, so it gets more time, and a large input is left out.
static struct run trace_files(const char *folder, const struct bundle_request *request) {
  struct recipe patient = *request->recipe;
  int seconds = patient.timeout_seconds * (is_hang(request) ? 1 : TRIES);
  patient.timeout_seconds = seconds < MOST_SECONDS ? seconds : MOST_SECONDS;
  char *input =
      join_path(folder, file_size(request->input) > LARGE_INPUT_BYTES ? "input.min" : "input");
  struct run run = run_target(&patient, input, WATCH_FILES);
  free(input);
  return run;
}

static void add_program(const char *folder, const struct bundle_request *request,
                        json_t *manifest) {
  const struct recipe *recipe = request->recipe;
  struct run run = trace_files(folder, request);
  if (*text_at(run.result, "error"))
    fail("cannot see which libraries %s loads: %s", recipe->program, text_at(run.result, "error"));
  struct footprint footprint = footprint_of(recipe, &run);
  char *loader = loader_of(recipe->program);
  json_object_set_new(manifest, "program", add_file(folder, "bin", recipe->program));
  json_object_set_new(manifest, "loader", loader ? add_file(folder, "lib", loader) : json_null());
  json_object_set_new(manifest, "libraries", add_files(folder, "lib", &footprint.libraries));
  json_object_set_new(manifest, "data", add_files(folder, "data", request->data));
  json_object_set_new(manifest, "host_files", describe_files(&footprint.host_files));
  json_object_set_new(manifest, "build", build_facts(recipe->program));
  free(loader);
  footprint_free(&footprint);
  run_free(&run);
}

static json_t *describe_run(const struct recipe *recipe) {
  json_t *run = recipe_to_json(recipe);
  const char *seed = variable_in(&recipe->environment, SEED_VARIABLE);
  bool fixed = seed && has_runtime(recipe->program);
  json_object_set_new(run, "seed", json_text(seed));
  json_object_set_new(run, "clock", json_string(fixed ? "fixed" : "real"));
  json_object_set_new(run, "network", json_boolean(recipe->isolation == NO_SANDBOX));
  json_object_set_new(run, "vm", json_boolean(recipe->isolation == VIRTUAL_MACHINE));
  return run;
}

static void write_report(const char *folder, const struct recipe *recipe, const json_t *crash,
                         const struct run *run) {
  char *path = join_path(folder, "report.txt");
  FILE *report = fopen(path, "we");
  if (!report) fail("cannot create %s: %s", path, strerror(errno));
  char *title = crash_title(crash);
  char *line = printable(title);
  fprintf(report, "%s\nstack hash %s\n", line, text_at(crash, "stack_hash"));
  print_frames(report, json_object_get(crash, "frames"));
  fputc('\n', report);
  if (run) print_run(report, recipe, run);
  if (ferror(report) || fclose(report) != 0) fail("cannot write %s: %s", path, strerror(errno));
  free(line);
  free(title);
  free(path);
}

static int count_reproductions(const char *folder, const struct recipe *recipe, const json_t *crash,
                               int runs) {
  char *input = join_path(folder, "input");
  int count = 0;
  for (int i = 0; i < runs; i++) {
    struct outcome outcome = try_input(recipe, input);
    if (outcome.ending == CRASH && same_bug(outcome.crash, crash) && count++ == 0)
      write_report(folder, recipe, crash, &outcome.run);
    outcome_free(&outcome);
  }
  if (count == 0) write_report(folder, recipe, crash, NULL);
  free(input);
  return count;
}

static void add_crash(const char *folder, const struct bundle_request *request, json_t *manifest) {
  char *stage = format("%s.stage", folder);
  struct recipe recipe = stage_bundle(folder, manifest, stage, NULL);
  recipe.isolation = request->recipe->isolation;
  recipe.vm = request->recipe->vm;
  int runs = is_hang(request) ? HANG_TRIES : TRIES;
  json_t *crash = json_deep_copy(request->crash);
  json_object_set_new(crash, "reproduced",
                      json_integer(count_reproductions(folder, &recipe, crash, runs)));
  json_object_set_new(crash, "runs", json_integer(runs));
  json_object_set_new(manifest, "crash", crash);
  remove_tree(stage);
  free(stage);
}

static void write_manifest(const char *folder, const json_t *manifest) {
  char *path = join_path(folder, MANIFEST_NAME);
  char *json = json_dumps(manifest, JSON_INDENT(2));
  if (!json) fail_out_of_memory();
  char *text = format("%s\n", json);
  if (!write_file(path, text, strlen(text))) fail("cannot write %s: %s", path, strerror(errno));
  free(text);
  free(json);
  free(path);
}

static void set_aside(const char *bundles, const char *path) {
  char *aside = format("%s/.replaced", bundles);
  make_folders(aside);
  char *place = format("%s/%s-XXXXXX", aside, file_name(path));
  if (!mkdtemp(place) || rename(path, place) != 0)
    fail("cannot move %s out of the way: %s", path, strerror(errno));
  notice("%s was damaged, or made with other files or settings; it is now %s", path, place);
  free(place);
  free(aside);
}

void create_bundle(const char *bundles, const struct bundle_request *request) {
  const char *id = text_at(request->crash, "stack_hash");
  char *folder = join_path(request->recipe->scratch, id);
  json_t *manifest =
      json_pack("{sisssoss}", "format_version", FORMAT_VERSION, "closurex_version",
                CLOSUREX_VERSION, "found", time_found(request->input), "setup", request->setup_id);
  add_inputs(folder, request, manifest);
  add_program(folder, request, manifest);
  json_object_set_new(manifest, "machine", describe_machine(request->recipe));
  json_object_set_new(manifest, "run", describe_run(request->recipe));
  add_crash(folder, request, manifest);
  write_manifest(folder, manifest);
  char *final = join_path(bundles, id);
  if (access(final, F_OK) == 0) set_aside(bundles, final);
  if (rename(folder, final) != 0) fail("cannot create %s: %s", final, strerror(errno));
  free(final);
  json_decref(manifest);
  free(folder);
}
