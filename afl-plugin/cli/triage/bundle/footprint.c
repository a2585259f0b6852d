// The files that a run needed.
#include "afl-plugin/cli/triage/bundle/footprint.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/binary.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

enum { MOST_INCLUDED_FILES = 10000, MOST_INCLUDED_MB = 1024 };

bool is_system_library(const char *path) {
  return is_within_any(path, (const char *[]){"/lib", "/lib64", "/usr/lib", "/usr/lib64", NULL});
}

// What libc and the loader read on their own account, and what is not a file on a disk.
static bool is_system_data(const char *path) {
  static const char *const places[] = {
      "/proc",       "/sys",       "/usr/share/locale", "/usr/share/zoneinfo", "/etc/locale.alias",
      "/etc/passwd", "/etc/group", "/etc/localtime",    "/etc/nsswitch.conf",  INSIDE,
      NULL};
  return is_within_any(path, places) || starts_with(path, "/etc/ld.so.") || is_system_library(path);
}

struct footprint footprint_of(const struct recipe *recipe, const struct run *run) {
  struct footprint footprint = {0};
  struct strings read = {0};
  char *input = input_path_of(recipe);
  exact_list(json_object_get(run->result, "read"), &read);
  for (size_t i = 0; i < read.count; i++) {
    const char *path = read.items[i];
    if (strcmp(path, input) == 0 || strcmp(path, recipe->program) == 0 || !is_file(path) ||
        is_within(path, "/proc") ||
        (rolls_back_itself(recipe) && strcmp(file_name(path), "closurex-claims") == 0))
      continue;
    if (is_shared_library(path))
      strings_add(&footprint.libraries, copy_string(path));
    else if (!is_system_data(path) && !is_within_any(path, (const char **)recipe->includes.items))
      strings_add(&footprint.host_files, copy_string(path));
  }
  strings_free(&read);
  free(input);
  return footprint;
}

void footprint_free(struct footprint *footprint) {
  strings_free(&footprint->libraries);
  strings_free(&footprint->host_files);
}

static bool is_link(const char *path) {
  struct stat status;
  return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

void list_included_files(const struct recipe *recipe, const char *const *skipped,
                         struct strings *files) {
  struct strings found = {0}; // grows while it is walked
  size_t bytes = 0;
  for (size_t i = 0; i < recipe->includes.count; i++)
    strings_add(&found, copy_string(recipe->includes.items[i]));
  for (size_t i = 0; i < found.count; i++) {
    const char *path = found.items[i];
    if (is_file(path)) {
      strings_add(files, copy_string(path));
      bytes += file_size(path);
    } else if (!is_folder(path) || is_link(path)) {
      notice("%s is left out of the bundles: it is neither a file nor a plain folder", path);
    } else if (!is_within_any(path, skipped) && !list_folder(path, &found)) {
      fail("cannot read the folder %s: %s", path, strerror(errno));
    }
    if (found.count > MOST_INCLUDED_FILES || bytes >> 20 >= MOST_INCLUDED_MB)
      fail("--include takes at most %d files and %d MB; name only what the target reads",
           MOST_INCLUDED_FILES, MOST_INCLUDED_MB);
  }
  strings_free(&found);
}

json_t *describe_files(const struct strings *paths) {
  json_t *list = json_array();
  for (size_t i = 0; i < paths->count; i++) {
    char *digest = digest_file(paths->items[i]);
    json_array_append_new(
        list, json_pack("{soss?}", "path", json_exact(paths->items[i]), "sha256", digest));
    free(digest);
  }
  return list;
}
