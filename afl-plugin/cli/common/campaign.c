// The instances and saved inputs of an afl-fuzz output folder.
#include "afl-plugin/cli/common/campaign.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"

static bool holds(const char *folder, const char *name, bool (*is_right_kind)(const char *)) {
  char *path = join_path(folder, name);
  bool found = is_right_kind(path);
  free(path);
  return found;
}

char *kept_folder_of(const char *instance) {
  const char *name = file_name(instance);
  if (*name && name[0] != '.')
    return format("%.*s.kept/%s", (int)(name - instance), instance, name);
  char *real = realpath(instance, NULL);
  const char *path = real ? real : instance;
  char *folder = format("%.*s.kept/%s", (int)(file_name(path) - path), path, file_name(path));
  free(real);
  return folder;
}

bool has_kept_folder(const char *instance) {
  char *kept = kept_folder_of(instance);
  bool found = holds(kept, KEPT_COMMAND, is_file);
  free(kept);
  return found;
}

static bool is_instance(const char *folder) {
  return holds(folder, "fuzzer_stats", is_file) || holds(folder, "fuzzer_setup", is_file) ||
         holds(folder, "closurex_stats", is_file) ||
         (holds(folder, "queue", is_folder) && holds(folder, "crashes", is_folder)) ||
         has_kept_folder(folder);
}

static struct strings list_or_fail(const char *folder) {
  struct strings paths = {0};
  if (!list_folder(folder, &paths)) fail("cannot read the folder %s: %s", folder, strerror(errno));
  return paths;
}

struct strings find_instances(const char *out_dir) {
  struct strings instances = {0};
  if (is_instance(out_dir)) {
    strings_add(&instances, copy_string(out_dir));
    return instances;
  }
  struct strings children = {0};
  if (!list_folder(out_dir, &children))
    fail("cannot read the folder %s: %s. Give the folder that follows afl-fuzz's -o, as a user who "
         "may read it.",
         out_dir, strerror(errno));
  for (size_t i = 0; i < children.count; i++)
    if (is_instance(children.items[i])) strings_add(&instances, copy_string(children.items[i]));
  strings_free(&children);
  return instances;
}

// AFL_CRASH_TRACES writes INPUT.txt and INPUT.core. With `-e txt`, inputs end like that too.
static bool describes_an_input(const char *path) {
  const char *ending = strrchr(path, '.');
  if (!ending || (strcmp(ending, ".txt") != 0 && strcmp(ending, ".core") != 0)) return false;
  char *input = format("%.*s", (int)(ending - path), path);
  bool found = is_file(input);
  free(input);
  return found;
}

// AFL_PERSISTENT_RECORD writes the inputs that came before a crash as RECORD:*.
bool is_saved_input(const char *path) {
  const char *name = file_name(path);
  return name[0] != '.' && strcmp(name, "README.txt") != 0 && !starts_with(name, "RECORD:") &&
         is_file(path) && !describes_an_input(path);
}

static void add_inputs(const char *folder, struct strings *paths) {
  struct strings files = list_or_fail(folder);
  for (size_t i = 0; i < files.count; i++)
    if (is_saved_input(files.items[i])) strings_add(paths, copy_string(files.items[i]));
  strings_free(&files);
}

void find_saved_inputs(const char *instance, const char *kind, struct strings *paths) {
  struct strings children = list_or_fail(instance);
  char *set_aside = format("%s.", kind);
  for (size_t i = 0; i < children.count; i++) {
    const char *name = file_name(children.items[i]);
    if ((strcmp(name, kind) == 0 || starts_with(name, set_aside)) && is_folder(children.items[i]))
      add_inputs(children.items[i], paths);
  }
  free(set_aside);
  strings_free(&children);
}

void find_kept_inputs(const char *instance, const char *kind, struct strings *paths) {
  struct strings saved = {0};
  char *kept = kept_folder_of(instance);
  find_saved_inputs(instance, kind, &saved);
  bool has_copies = has_kept_folder(instance);
  if (has_copies) find_saved_inputs(kept, kind, paths);
  for (size_t i = 0; i < saved.count; i++) {
    char *copy = format("%s/%s", kind, file_name(saved.items[i]));
    if (!has_copies || !holds(kept, copy, is_file)) strings_add(paths, copy_string(saved.items[i]));
    free(copy);
  }
  strings_free(&saved);
  free(kept);
}
