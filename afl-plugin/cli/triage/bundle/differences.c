// How a replay differs from the run that a bundle records.
#include "afl-plugin/cli/triage/bundle/differences.h"

#include <stdlib.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/binary.h"
#include "afl-plugin/cli/triage/bundle/manifest.h"
#include "afl-plugin/cli/triage/bundle/stage.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

static const char *or_none(const char *text) { return *text ? text : "none"; }

// Takes over `now`.
static void compare(const json_t *then, json_t *now, struct strings *lines) {
  for (void *at = json_object_iter(now); at; at = json_object_iter_next(now, at)) {
    const char *key = json_object_iter_key(at);
    if (!text_is(then, key, text_at(now, key)))
      strings_add(lines, format("%s: %s, recorded %s", key, or_none(text_at(now, key)),
                                or_none(text_at(then, key))));
  }
  json_decref(now);
}

static void compare_files(const json_t *entries, struct strings *lines) {
  for (size_t i = 0; i < json_array_size(entries); i++) {
    const json_t *entry = json_array_get(entries, i);
    char *path = exact_text(json_object_get(entry, "path"));
    if (!host_has(entry))
      strings_add(lines, format("%s is not in the bundle, and %s here", path,
                                is_file(path) ? "has changed" : "is missing"));
    free(path);
  }
}

static void compare_switch(const char *name, bool now, bool then, struct strings *lines) {
  if (now != then)
    strings_add(lines, format("%s: %s", name, now ? "on, recorded off" : "off, recorded on"));
}

void print_differences(const json_t *manifest, const struct recipe *recipe, bool other_build) {
  struct strings lines = {0};
  compare(json_object_get(manifest, "machine"), describe_machine(recipe), &lines);
  if (other_build) {
    strings_add(&lines, format("program: %s, with this machine's libraries", recipe->program));
    compare(json_object_get(manifest, "build"), build_facts(recipe->program), &lines);
  }
  if (recipe->loader)
    strings_add(&lines, copy_string("libraries: this machine's differ, so the bundle's are used"));
  compare_files(json_object_get(manifest, "host_files"), &lines);
  const json_t *run = json_object_get(manifest, "run");
  compare_switch("sandbox", recipe->isolation != NO_SANDBOX, !flag_at(run, "network"), &lines);
  compare_switch("virtual machine (--vm)", recipe->vm != NULL, flag_at(run, "vm"), &lines);
  print_line(lines.count ? "Differs from the recorded run:"
                         : "Nothing differs from the recorded run.");
  for (size_t i = 0; i < lines.count; i++) print_line("  %s", lines.items[i]);
  strings_free(&lines);
}

// Without a sandbox, the working folder is a new one, and only what lies in it can be supplied.
static char *first_missing(const json_t *entries, const char *cwd, bool sandboxed, bool bundled) {
  for (size_t i = 0; i < json_array_size(entries); i++) {
    char *path = exact_text(json_object_get(json_array_get(entries, i), "path"));
    bool moved = !sandboxed && is_within(path, cwd);
    bool supplied = bundled && (sandboxed || moved);
    if (!supplied && (moved || !is_file(path))) return path;
    free(path);
  }
  return NULL;
}

char *find_missing_file(const json_t *manifest, const struct recipe *recipe) {
  char *cwd = exact_text(json_object_get(json_object_get(manifest, "run"), "cwd"));
  bool sandboxed = recipe->isolation != NO_SANDBOX;
  char *path = first_missing(json_object_get(manifest, "host_files"), cwd, sandboxed, false);
  if (!path) path = first_missing(json_object_get(manifest, "data"), cwd, sandboxed, true);
  free(cwd);
  return path;
}
