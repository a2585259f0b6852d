// From a bundle to a recipe that runs it.
#include "afl-plugin/cli/triage/bundle/stage.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/triage/bundle/footprint.h"
#include "afl-plugin/cli/triage/bundle/manifest.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

static char *path_of(const json_t *entry) { return exact_text(json_object_get(entry, "path")); }

bool host_has(const json_t *entry) {
  char *path = path_of(entry);
  char *real = resolve_path(path); // reading one of the kernel's files may never end
  char *digest =
      is_within_any(real, (const char *[]){"/proc", "/sys", NULL}) ? NULL : digest_file(real);
  free(real);
  bool same = digest && text_is(entry, "sha256", digest);
  free(digest);
  free(path);
  return same;
}

// Takes over `copy`. An archive may have lost the permission to execute.
static void copy_entry(const char *folder, const json_t *entry, char *copy, bool executable) {
  char *file = entry_file(folder, entry);
  copy_file(file, copy);
  if (executable) chmod(copy, S_IRWXU);
  free(file);
  free(copy);
}

// Returns the entry's path.
static char *place_code(const char *folder, const json_t *entry, struct recipe *recipe) {
  char *path = path_of(entry);
  copy_entry(folder, entry, format("%s/root%s", recipe->stage, path), true);
  strings_add(&recipe->staged, copy_string(path));
  return path;
}

// Returns the name under which the loader finds it. Of two with one name, the first is found.
static char *add_to_library_path(const char *folder, const json_t *entry, const char *stage) {
  char *path = path_of(entry);
  char *name = copy_string(file_name(path));
  char *copy = format("%s/lib/%s", stage, name);
  if (access(copy, F_OK) != 0) copy_entry(folder, entry, copy_string(copy), true);
  free(copy);
  free(path);
  return name;
}

// The program is executed as usual if this machine has the very same libraries. If not, the
// bundle's loader starts it, which leaves the system's libraries to the program's children.
static void stage_libraries(const char *folder, const json_t *manifest, struct recipe *recipe) {
  const json_t *loader = json_object_get(manifest, "loader");
  const json_t *libraries = json_object_get(manifest, "libraries");
  if (json_is_null(loader)) return;
  bool all_here = host_has(loader);
  for (size_t i = 0; i < json_array_size(libraries); i++)
    all_here = all_here && host_has(json_array_get(libraries, i));
  if (all_here) return;
  recipe->loader = add_to_library_path(folder, loader, recipe->stage);
  for (size_t i = 0; i < json_array_size(libraries); i++) {
    const json_t *library = json_array_get(libraries, i);
    char *path = path_of(library);
    free(add_to_library_path(folder, library, recipe->stage));
    if (!is_system_library(path)) free(place_code(folder, library, recipe)); // for dlopen(PATH)
    free(path);
  }
}

static void stage_data(const char *folder, const json_t *data, struct recipe *recipe) {
  for (size_t i = 0; i < json_array_size(data); i++) {
    const json_t *entry = json_array_get(data, i);
    char *path = path_of(entry);
    copy_entry(folder, entry, format("%s/root%s", recipe->stage, path), false);
    free(path);
  }
  for (size_t i = 0; i < recipe->includes.count; i++) {
    char *copy = format("%s/root%s", recipe->stage, recipe->includes.items[i]);
    if (!is_file(copy)) make_folders(copy);
    strings_add(&recipe->staged, copy_string(recipe->includes.items[i]));
    free(copy);
  }
}

struct recipe stage_bundle(const char *folder, const json_t *manifest, const char *stage,
                           const char *other_build) {
  struct recipe recipe = {.stage = copy_string(stage), .scratch = copy_string(stage)};
  recipe_from_json(json_object_get(manifest, "run"), &recipe);
  stage_data(folder, json_object_get(manifest, "data"), &recipe);
  if (other_build) {
    recipe.program = copy_string(other_build);
  } else {
    recipe.program = place_code(folder, json_object_get(manifest, "program"), &recipe);
    stage_libraries(folder, manifest, &recipe);
  }
  return recipe;
}
