// Making a crashing input smaller. afl-tmin is fast, but content with any crash, so its result is
// checked. If it has drifted to another bug, a slower search checks the hash at every step.
#include "afl-plugin/cli/triage/crash/minimise.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/triage/crash/outcome.h"
#include "afl-plugin/cli/triage/paths.h"

enum { SECONDS_A_METHOD = 10 };

static bool still_crashes(const struct recipe *recipe, const char *input, const char *stack_hash) {
  struct outcome outcome = try_input(recipe, input);
  bool same = has_hash(&outcome, stack_hash);
  outcome_free(&outcome);
  return same;
}

static void add_option(struct strings *command, const char *option, char *value) {
  strings_add(command, copy_string(option));
  strings_add(command, value);
}

// Leaves afl-tmin's result, if there is one, in FOLDER/TOOL_ANSWER.
static void run_afl_tmin(const struct recipe *recipe, const char *input, const char *folder) {
  struct strings command = {0};
  char *tool = find_program("afl-tmin");
  if (!tool) return;
  char *copy = join_path(folder, "in");
  copy_file(input, copy);
  free(copy);
  const char *shared = recipe->isolation == NO_SANDBOX ? folder : INSIDE_SHARED;
  strings_add(&command, tool);
  add_option(&command, "-i", join_path(shared, "in"));
  add_option(&command, "-o", join_path(shared, TOOL_ANSWER));
  add_option(&command, "-t", format("%d000", recipe->timeout_seconds));
  if (recipe->address_space_mb) add_option(&command, "-m", format("%d", recipe->address_space_mb));
  if (!recipe->input_on_stdin) add_option(&command, "-f", input_path_of(recipe));
  add_option(&command, "--", copy_string(recipe->program));
  for (size_t i = 1; i < recipe->arguments.count; i++)
    strings_add(&command, copy_string(recipe->arguments.items[i]));
  struct recipe limited = *recipe;
  limited.timeout_seconds = SECONDS_A_METHOD;
  struct run run = run_tool(&limited, &command, input, folder);
  run_free(&run);
  strings_free(&command);
}

static void save(const char *path, const char *data, size_t size) {
  if (!write_file(path, data, size)) fail("cannot write %s: %s", path, strerror(errno));
}

// Deletes ever smaller blocks from the file `smallest`.
static void delete_blocks(const struct recipe *recipe, const char *stack_hash,
                          const char *smallest) {
  size_t size = 0;
  char *data = read_file(smallest, SIZE_MAX / 4, &size);
  if (!data) fail("cannot read %s: %s", smallest, strerror(errno));
  char *shorter = allocate(size + 1, 1);
  int64_t deadline = now_ms() + SECONDS_A_METHOD * 1000LL;
  for (size_t block = (size + 1) / 2; block > 0; block /= 2) {
    for (size_t end = size; end > 0 && now_ms() < deadline;) {
      size_t start = end > block ? end - block : 0;
      size_t left = size - (end - start);
      memcpy(mempcpy(shorter, data, start), data + end, size - end);
      save(smallest, shorter, left);
      if (still_crashes(recipe, smallest, stack_hash)) {
        memcpy(data, shorter, left);
        size = left;
      }
      end = start;
    }
  }
  save(smallest, data, size);
  free(shorter);
  free(data);
}

void minimise(const struct recipe *recipe, const char *input, const char *stack_hash,
              const char *smallest) {
  char *folder = format("%s/minimise-%d", recipe->scratch, getpid());
  char *result = join_path(folder, TOOL_ANSWER);
  run_afl_tmin(recipe, input, folder);
  struct stat status; // the target could write there too, so follow no link
  bool done = lstat(result, &status) == 0 && S_ISREG(status.st_mode) &&
              (size_t)status.st_size <= file_size(input) &&
              still_crashes(recipe, result, stack_hash);
  copy_file(done ? result : input, smallest);
  if (!done) delete_blocks(recipe, stack_hash, smallest);
  remove_tree(folder);
  free(result);
  free(folder);
}
