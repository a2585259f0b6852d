// Reading a bundle, which may come from anyone. Each check returns a problem, or NULL.
#include "afl-plugin/cli/triage/bundle/manifest.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/cli/triage/values.h"
#include "afl-plugin/cli/triage/vm/emulator.h"

enum { MOST_MANIFEST_BYTES = 32 << 20 };

static char *wrong_member(const char *name) {
  return format(DAMAGED "'%s' is missing or wrong in " MANIFEST_NAME, name);
}

static char *check_inside(const char *folder, const char *name) {
  if (!is_plain_relative(name)) return format("the path '%s' leads outside the bundle", name);
  char *path = join_path(folder, name);
  char *real = realpath(path, NULL);
  char *problem = NULL;
  if (!real)
    problem = format(DAMAGED "%s: %s", name, strerror(errno));
  else if (!is_within(real, folder))
    problem = format("the link '%s' leads outside the bundle", name);
  free(real);
  free(path);
  return problem;
}

static bool has_plain_path(const json_t *entry) {
  char *path = exact_text(json_object_get(entry, "path"));
  bool plain = path && is_plain_absolute(path) && path[1];
  free(path);
  return plain;
}

static char *check_content(const char *folder, const char *name, const json_t *entry) {
  char *path = join_path(folder, name);
  char *digest = (json_int_t)file_size(path) == number_at(entry, "size") ? digest_file(path) : NULL;
  bool intact = digest && text_is(entry, "sha256", digest);
  free(digest);
  free(path);
  return intact ? NULL : format(DAMAGED "%s does not have the recorded size and SHA-256", name);
}

// `placed` entries also say where the target sees the file.
static char *check_entry(const char *folder, const json_t *entry, const char *member, bool placed) {
  if (placed && !has_plain_path(entry))
    return format("the path of an entry of '%s' is missing, relative or leads outside", member);
  char *name = exact_text(json_object_get(entry, "file"));
  char *problem = name ? check_inside(folder, name) : wrong_member(member);
  if (!problem) problem = check_content(folder, name, entry);
  free(name);
  return problem;
}

static char *check_list(const char *folder, const json_t *manifest, const char *member) {
  const json_t *list = json_object_get(manifest, member);
  char *problem = json_is_array(list) ? NULL : wrong_member(member);
  for (size_t i = 0; i < json_array_size(list) && !problem; i++)
    problem = check_entry(folder, json_array_get(list, i), member, true);
  return problem;
}

static char *check_files(const char *folder, const json_t *manifest) {
  const json_t *loader = json_object_get(manifest, "loader");
  char *problem = check_entry(folder, json_object_get(manifest, "input"), "input", false);
  if (!problem)
    problem = check_entry(folder, json_object_get(manifest, "minimised"), "minimised", false);
  if (!problem)
    problem = check_entry(folder, json_object_get(manifest, "program"), "program", true);
  if (!problem && !json_is_null(loader)) problem = check_entry(folder, loader, "loader", true);
  if (!problem) problem = check_list(folder, manifest, "libraries");
  if (!problem) problem = check_list(folder, manifest, "data");
  return problem;
}

static char *check_members(const json_t *manifest) {
  struct recipe recipe = {0};
  const char *wrong = recipe_from_json(json_object_get(manifest, "run"), &recipe);
  if (wrong) return wrong_member(wrong);
  const json_t *crash = json_object_get(manifest, "crash");
  const json_t *signature = json_object_get(crash, "signature");
  if (!*text_at(crash, "kind") || !*text_at(crash, "stack_hash") || !json_is_array(signature))
    return wrong_member("crash");
  const json_t *host_files = json_object_get(manifest, "host_files");
  bool good = json_is_array(host_files);
  for (size_t i = 0; i < json_array_size(host_files); i++)
    good = good && has_plain_path(json_array_get(host_files, i));
  return good ? NULL : wrong_member("host_files");
}

static char *check_version(const json_t *manifest) {
  json_int_t version = number_at(manifest, "format_version");
  if (version < 1) return wrong_member("format_version");
  if (version <= FORMAT_VERSION) return NULL;
  return format("its format, version %lld, is newer than the version %d that this ClosureX reads; "
                "upgrade ClosureX",
                version, FORMAT_VERSION);
}

static json_t *parse(const char *folder, char **problem) {
  char *path = join_path(folder, MANIFEST_NAME);
  size_t size = 0;
  char *text = read_file(path, MOST_MANIFEST_BYTES, &size);
  if (!text) *problem = format("cannot read " MANIFEST_NAME ": %s", strerror(errno));
  size_t mark = text ? byte_order_mark_length(text) : 0;
  json_error_t error;
  json_t *manifest =
      text ? json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &error) : NULL;
  if (text && !manifest)
    *problem = format(DAMAGED MANIFEST_NAME ", line %d: %s", error.line, error.text);
  free(text);
  free(path);
  return manifest;
}

json_t *load_manifest(const char *folder, char **problem) {
  *problem = check_inside(folder, MANIFEST_NAME);
  json_t *manifest = *problem ? NULL : parse(folder, problem);
  if (!*problem) *problem = check_version(manifest);
  if (!*problem) *problem = check_members(manifest);
  if (!*problem) *problem = check_files(folder, manifest);
  if (!*problem) return manifest;
  json_decref(manifest);
  return NULL;
}

char *entry_file(const char *folder, const json_t *entry) {
  char *name = exact_text(json_object_get(entry, "file"));
  char *path = join_path(folder, name);
  free(name);
  return path;
}

json_t *describe_machine(const struct recipe *recipe) {
  struct utsname system = {0};
  uname(&system);
  const char *kernel = recipe->vm ? recipe->vm->kernel.version : system.release;
  return json_pack("{soss+so}", "kernel", json_text(kernel), "libc", "glibc ",
                   gnu_get_libc_version(), "architecture", json_text(system.machine));
}
