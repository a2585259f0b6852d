// What a user should change about a campaign, each with its cure.
#include "afl-plugin/cli/status/warnings.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/status/timing.h"

// With more of the time than this in the program, no way of starting runs can gain much.
static const double mostly_program = 0.8;

// Takes over both strings.
static void warn(json_t *warnings, const char *kind, char *message, char *cure) {
  json_array_append_new(warnings,
                        json_pack("{ss ss ss}", "kind", kind, "message", message, "cure", cure));
  free(message);
  free(cure);
}

static void check_input(json_t *warnings, const json_t *server) {
  if (strcmp(text_at(server, "input_read"), "no") != 0) return;
  warn(warnings, "input-not-read",
       copy_string("the target never reads its input, so fuzzing reaches nothing"),
       copy_string("put @@ where the program expects a file's name, or leave @@ out if it reads "
                   "standard input; run the command by hand to see whether it stops at an error"));
}

static void check_threads(json_t *warnings, const json_t *server) {
  unsigned long long lost = count_at(server, "threads_lost");
  if (!lost) return;
  warn(warnings, "threads-lost",
       format("%llu thread%s started before the fork server did, and no run has %s", lost,
              plural(lost), lost == 1 ? "it" : "them"),
       copy_string("set AFL_EARLY_FORKSERVER=1 if a constructor starts threads, or "
                   "AFL_DRIVER_DONT_DEFER=1 if LLVMFuzzerInitialize does; in your own harness, "
                   "call __AFL_INIT() before they start"));
}

static void check_files(json_t *warnings, const json_t *server) {
  unsigned long long refusals = count_at(server, "files_refusals");
  if (*text_at(server, "file_left"))
    warn(
        warnings, "files-left",
        format("runs leave files behind that later runs may find, such as %s",
               text_at(server, "file_left")),
        copy_string("set CLOSUREX_FILES=rollback, and every run finds the files as the first did"));
  if (refusals)
    warn(warnings, "changes-refused",
         format("%llu call%s failed because rollback could not have undone %s; the last was %s",
                refusals, plural(refusals), refusals == 1 ? "it" : "them",
                text_at(server, "files_refusal")),
         copy_string("give the program smaller files or other ones, or unset CLOSUREX_FILES and "
                     "fuzz in a folder that you can lose"));
}

static void check_warm_up(json_t *warnings, const json_t *server) {
  unsigned long long crashes = count_at(server, "cold_crashes");
  if (*text_at(server, "warm_up_obstacle"))
    warn(warnings, "set-up-repeated",
         format("runs repeat a set-up on first use: %s", text_at(server, "warm_up_obstacle")),
         copy_string("do that set-up in LLVMFuzzerInitialize, or before __AFL_INIT()"));
  if (crashes)
    warn(warnings, "cold-crashes",
         format("%llu queue entr%s with no warm-up, which afl-fuzz does not count", crashes,
                crashes == 1 ? "y crashes" : "ies crash"),
         copy_string("run closurex triage; they are in crashes/, named id:cold"));
}

static const struct part_of_a_run *largest_overhead(const json_t *time) {
  const struct part_of_a_run *largest = &parts_of_a_run[1];
  for (size_t i = 2; i < PARTS_OF_A_RUN; i++)
    if (decimal_at(time, parts_of_a_run[i].key) > decimal_at(time, largest->key))
      largest = &parts_of_a_run[i];
  return largest;
}

static char *cure_for(const char *part, const json_t *server) {
  const json_t *call = json_array_get(json_object_get(server, "watched_by"), 0);
  const json_t *cause = json_array_get(json_object_get(server, "replaced_by"), 0);
  if (strcmp(part, "restoring") == 0)
    return copy_string("shrink the buffers that each run fills or clears, or fill them once "
                       "before __AFL_INIT()");
  if (strcmp(part, "watched") == 0 && call)
    return format("make fewer calls of %s in the fuzzing build", text_at(call, "call"));
  if (strcmp(part, "new_processes") == 0 && cause)
    return format("most often %s, so %s", text_at(cause, "meaning"), text_at(cause, "cure"));
  return copy_string("set CLOSUREX_MODE=fork to run at the fork server's speed");
}

static void check_speed(json_t *warnings, const json_t *server) {
  const json_t *time = json_object_get(server, "time");
  const char *speed = judge_speed(time);
  const char *obstacle = text_at(server, "in_the_way");
  bool is_slower = strcmp(speed, "slower") == 0;
  if (!is_slower && strcmp(speed, "even") != 0) return;
  double run = decimal_at(time, "run");
  const struct part_of_a_run *part = largest_overhead(time);
  if (is_slower || decimal_at(time, "program") < mostly_program * run)
    warn(warnings, is_slower ? "slower" : "no-gain",
         format("%.0f%% of a run's time goes into %s", 100 * decimal_at(time, part->key) / run,
                part->words),
         cure_for(part->key, server));
  else if (*obstacle)
    warn(warnings, "start-up-repeated", format("every run repeats start-up: %s", obstacle),
         copy_string("leave that out of the fuzzing build, or call __AFL_INIT() where start-up "
                     "ends"));
}

json_t *list_warnings(const json_t *server) {
  json_t *warnings = json_array();
  check_input(warnings, server);
  check_threads(warnings, server);
  check_warm_up(warnings, server);
  if (strcmp(text_at(server, "mode"), "in-place") == 0) check_speed(warnings, server);
  check_files(warnings, server);
  return warnings;
}
