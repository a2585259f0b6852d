// All that decides how a target is run on an input.
#include "afl-plugin/cli/triage/run/recipe.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/paths.h"
#include "afl-plugin/cli/triage/values.h"

json_t *recipe_to_json(const struct recipe *recipe) {
  json_t *json = json_object();
  json_object_set_new(json, "arguments", json_exact_list(&recipe->arguments));
  json_object_set_new(json, "environment", json_exact_list(&recipe->environment));
  json_object_set_new(json, "cwd", json_exact(recipe->cwd));
  json_object_set_new(json, "input_path", json_exact(recipe->input_path));
  json_object_set_new(json, "input_on_stdin", json_boolean(recipe->input_on_stdin));
  json_object_set_new(json, "includes", json_exact_list(&recipe->includes));
  json_object_set_new(json, "aslr", json_boolean(recipe->aslr));
  json_object_set_new(json, "crash_exit_code", json_integer(recipe->crash_exit_code));
  json_object_set_new(json, "timeout_seconds", json_integer(recipe->timeout_seconds));
  json_object_set_new(json, "memory_mb", json_integer(recipe->memory_mb));
  json_object_set_new(json, "address_space_mb", json_integer(recipe->address_space_mb));
  json_object_set_new(json, "hangs_count", json_boolean(recipe->hangs_count));
  json_object_set_new(json, "grouping", json_integer(recipe->grouping.version));
  json_object_set_new(json, "skipped_frames", json_exact_list(&recipe->grouping.skipped));
  return json;
}

static bool take_path(const json_t *value, char **path) {
  *path = exact_text(value);
  return *path && is_plain_absolute(*path);
}

static bool take_paths(const json_t *value, struct strings *paths) {
  bool good = exact_list(value, paths);
  for (size_t i = 0; i < paths->count; i++) good = good && is_plain_absolute(paths->items[i]);
  return good;
}

static bool take_flag(const json_t *value, bool *flag) {
  *flag = json_is_true(value);
  return json_is_boolean(value);
}

static const char *take_numbers(const json_t *json, struct recipe *recipe) {
  const struct {
    const char *key;
    int *number, least, most;
  } members[] = {
      {"crash_exit_code", &recipe->crash_exit_code, -1, 255},
      {"timeout_seconds", &recipe->timeout_seconds, 1, MOST_SECONDS},
      {"memory_mb", &recipe->memory_mb, 1, MOST_MB},
      {"address_space_mb", &recipe->address_space_mb, 0, MOST_MB},
  };
  for (size_t i = 0; i < COUNT_OF(members); i++) {
    const json_t *value = json_object_get(json, members[i].key);
    json_int_t number = json_integer_value(value);
    if (!json_is_integer(value) || number < members[i].least || number > members[i].most)
      return members[i].key;
    *members[i].number = (int)number;
  }
  return NULL;
}

// The first release wrote neither member.
static const char *take_grouping(const json_t *json, struct grouping *grouping) {
  const json_t *skipped = json_object_get(json, "skipped_frames");
  json_int_t version =
      json_object_get(json, "grouping") ? number_at(json, "grouping") : GROUPING_FIRST;
  if (version < GROUPING_FIRST || version > GROUPING_NEWEST) return "grouping";
  grouping->version = (int)version;
  return skipped && !exact_list(skipped, &grouping->skipped) ? "skipped_frames" : NULL;
}

const char *recipe_from_json(const json_t *json, struct recipe *recipe) {
  if (!exact_list(json_object_get(json, "arguments"), &recipe->arguments)) return "arguments";
  if (recipe->arguments.count == 0) return "arguments";
  if (!exact_list(json_object_get(json, "environment"), &recipe->environment)) return "environment";
  if (!take_path(json_object_get(json, "cwd"), &recipe->cwd)) return "cwd";
  if (!take_path(json_object_get(json, "input_path"), &recipe->input_path)) return "input_path";
  if (!take_flag(json_object_get(json, "input_on_stdin"), &recipe->input_on_stdin))
    return "input_on_stdin";
  if (!take_paths(json_object_get(json, "includes"), &recipe->includes)) return "includes";
  if (!take_flag(json_object_get(json, "aslr"), &recipe->aslr)) return "aslr";
  recipe->hangs_count = flag_at(json, "hangs_count");
  const char *wrong = take_grouping(json, &recipe->grouping);
  return wrong ? wrong : take_numbers(json, recipe);
}

struct recipe unpinned_recipe(const struct recipe *pinned) {
  struct recipe recipe = *pinned;
  recipe.aslr = true;
  recipe.environment = (struct strings){0};
  for (size_t i = 0; i < pinned->environment.count; i++)
    if (!starts_with(pinned->environment.items[i], SEED_VARIABLE "="))
      strings_add(&recipe.environment, pinned->environment.items[i]);
  return recipe;
}

struct recipe hang_recipe(const struct recipe *recipe, int seconds) {
  struct recipe copy = *recipe;
  copy.hangs_count = true;
  copy.timeout_seconds = seconds;
  return copy;
}

const char *placeholder_of(const struct recipe *recipe) {
  const char *placeholder = variable_in(&recipe->environment, PLACEHOLDER_VARIABLE);
  return placeholder && *placeholder ? placeholder : "@@";
}

const char *warm_up_of(const struct recipe *recipe) {
  const char *folder = variable_in(&recipe->environment, WARM_UP_VARIABLE);
  return folder && *folder && strcmp(folder, "none") != 0 ? folder : NULL;
}

bool names_input(const struct recipe *recipe) {
  for (size_t i = 1; i < recipe->arguments.count; i++)
    if (strstr(recipe->arguments.items[i], placeholder_of(recipe))) return true;
  return false;
}

char *source_of(const struct recipe *recipe, const char *path) {
  bool other_build = strcmp(path, recipe->program) == 0 && !strings_contain(&recipe->staged, path);
  if (!recipe->stage || other_build) return copy_string(path);
  if (is_within(path, INSIDE "/lib")) return format("%s%s", recipe->stage, path + strlen(INSIDE));
  for (size_t i = 0; i < recipe->staged.count; i++) {
    const char *staged = recipe->staged.items[i];
    char *real = resolve_path(staged);
    const char *prefix = is_within(path, staged) ? staged : real;
    char *source = NULL;
    if (is_within(path, prefix))
      source = format("%s/root%s%s", recipe->stage, staged, path + strlen(prefix));
    free(real);
    if (source) return source;
  }
  return copy_string(path);
}

static char **find_variable(const struct strings *environment, const char *name) {
  size_t length = strcspn(name, "=");
  for (size_t i = 0; i < environment->count; i++)
    if (strncmp(environment->items[i], name, length) == 0 && environment->items[i][length] == '=')
      return &environment->items[i];
  return NULL;
}

const char *variable_in(const struct strings *environment, const char *name) {
  char **entry = find_variable(environment, name);
  return entry ? *entry + strlen(name) + 1 : NULL;
}

void set_variable(struct strings *environment, const char *assignment) {
  char **entry = find_variable(environment, assignment);
  if (!entry) {
    strings_add(environment, copy_string(assignment));
    return;
  }
  free(*entry);
  *entry = copy_string(assignment);
}

static bool rolls_back(const struct recipe *recipe) {
  const char *setting = variable_in(&recipe->environment, FILES_VARIABLE);
  return setting && strcmp(setting, "rollback") == 0;
}

bool rolls_back_itself(const struct recipe *recipe) {
  return recipe->isolation == NO_SANDBOX && rolls_back(recipe);
}

struct strings environment_for_run(const struct recipe *recipe, bool has_many_runs) {
  struct strings environment = {0};
  bool needs_rollback = rolls_back_itself(recipe) || (has_many_runs && rolls_back(recipe));
  const char *journal = recipe->isolation == NO_SANDBOX ? getenv(JOURNAL_VARIABLE) : INSIDE_JOURNAL;
  for (size_t i = 0; i < recipe->environment.count; i++) {
    const char *entry = recipe->environment.items[i];
    if (!starts_with(entry, JOURNAL_VARIABLE "=") &&
        (needs_rollback || strcmp(entry, FILES_VARIABLE "=rollback") != 0))
      strings_add(&environment, copy_string(entry));
  }
  if (needs_rollback && journal) strings_add(&environment, format(JOURNAL_VARIABLE "=%s", journal));
  return environment;
}
