// What one instance is called and how its afl-fuzz is started. AFL++'s guide to many cores advises
// one main instance, a few with a sanitizer or CmpLog, and a mix of schedules and trimming.
#include "afl-plugin/cli/fuzz/role.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/text.h"

// Instances are numbered across the cluster. Number 0 is the main one.
enum { SANITIZER_PLACE = 1, FIRST_CMPLOG_PLACE = 2 };

static const struct variety {
  const char *schedule, *cmplog_level;
  bool sanitizer, no_trimming, in_order;
} varieties[] = {
    {"explore", .no_trimming = true},
    [SANITIZER_PLACE] = {"explore", .sanitizer = true},
    [FIRST_CMPLOG_PLACE] = {"fast", .cmplog_level = "2"},
    {"exploit", .no_trimming = true},
    {"explore", .no_trimming = true},
    {"coe", .in_order = true},
    {"rare", .no_trimming = true},
    {"explore", .cmplog_level = "2AT"},
    {"exploit", .no_trimming = true},
    {"quad", .no_trimming = true},
    {"explore", .no_trimming = false},
    {"lin", .no_trimming = true},
};

static struct variety variety_of(const struct place *place, int job) {
  size_t number = (size_t)place->rank * (size_t)place->jobs + (size_t)job;
  if (number > 0) return varieties[number % COUNT_OF(varieties)];
  // With so few, there may be no other instance to run CmpLog.
  return (struct variety){.cmplog_level = place->jobs <= FIRST_CMPLOG_PLACE ? "2" : NULL};
}

static void add_option(struct strings *command, const char *option, const char *value) {
  strings_add(command, copy_string(option));
  if (value) strings_add(command, copy_string(value));
}

static void add_variety(const struct fuzz_options *options, const struct variety *variety,
                        struct strings *command) {
  if (variety->schedule && !is_passed(options, 'p')) add_option(command, "-p", variety->schedule);
  if (variety->in_order && !is_passed(options, 'Z')) add_option(command, "-Z", NULL);
  if (!variety->cmplog_level || !options->cmplog) return;
  add_option(command, "-c", options->cmplog);
  if (!is_passed(options, 'l')) add_option(command, "-l", variety->cmplog_level);
}

static struct strings make_environment(const struct variety *variety) {
  static const char *const fixed[] = {
      "AFL_AUTORESUME=1", "AFL_IMPORT_FIRST=1", "AFL_NO_AFFINITY=1",
      "AFL_NO_UI=1",      "AFL_SKIP_CPUFREQ=1", "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES=1"};
  struct strings environment = {0};
  for (char **entry = environ; *entry; entry++) strings_add(&environment, copy_string(*entry));
  for (size_t i = 0; i < COUNT_OF(fixed); i++) set_variable(&environment, fixed[i]);
  if (!*(getenv(FILES_VARIABLE) ?: "")) set_variable(&environment, FILES_VARIABLE "=rollback");
  if (variety->no_trimming) set_variable(&environment, "AFL_DISABLE_TRIM=1");
  return environment;
}

struct role make_role(const struct fuzz_options *options, const struct place *place, int job) {
  struct variety variety = variety_of(place, job);
  bool is_main = place->rank == 0 && job == 0;
  bool sanitized = variety.sanitizer && options->sanitizer;
  struct role role = {.name = is_main ? copy_string("main") : format("r%d-%d", place->rank, job),
                      .program = sanitized ? options->sanitizer : options->command.items[0],
                      .environment = make_environment(&variety),
                      .core = place->cores[job]};
  add_option(&role.command, options->fuzzer, NULL);
  add_option(&role.command, "-o", options->no_sandbox ? options->out_dir : INSIDE_OUT);
  add_option(&role.command, is_main ? "-M" : "-S", role.name);
  add_variety(options, &variety, &role.command);
  for (size_t i = 0; i < options->passed.count; i++)
    add_option(&role.command, options->passed.items[i], NULL);
  for (size_t i = 0; is_main && i < options->for_main.count; i++)
    add_option(&role.command, options->for_main.items[i], NULL);
  add_option(&role.command, "--", role.program);
  for (size_t i = 1; i < options->command.count; i++)
    add_option(&role.command, options->command.items[i], NULL);
  return role;
}

static void print_word(const char *word) {
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-";
  if (*word && !word[strspn(word, plain)]) {
    printf(" %s", word);
    return;
  }
  char *text = printable(word);
  fputs(" '", stdout);
  for (const char *at = text; *at; at++)
    if (*at == '\'')
      fputs("'\\''", stdout);
    else
      putchar(*at);
  putchar('\'');
  free(text);
}

static bool is_inherited(const char *assignment) {
  char **entry = environ;
  while (*entry && strcmp(*entry, assignment) != 0) entry++;
  return *entry != NULL;
}

void print_role(const struct role *role) {
  printf("%s:", role->name);
  for (size_t i = 0; i < role->environment.count; i++)
    if (!is_inherited(role->environment.items[i])) print_word(role->environment.items[i]);
  if (role->core != ANY_CORE) printf(" taskset -c %d", role->core);
  for (size_t i = 0; i < role->command.count; i++) print_word(role->command.items[i]);
  putchar('\n');
}
