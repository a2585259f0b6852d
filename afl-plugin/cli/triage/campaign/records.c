// What an instance's folder says about how its target was run.
#include "afl-plugin/cli/triage/campaign/records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/run/recipe.h"

enum { MOST_RECORD_BYTES = 16 << 20 };

#define COMMAND_HEADING "# command line:\n"
#define FUZZER_OPTIONS_WITH_VALUE "abBceEfFgGiIlLmMopPsStTVwx"

// Gives "" for a file that is not there.
static char *read_record(const char *instance, const char *name, size_t *size) {
  char *path = join_path(instance, name);
  char *text = read_file(path, MOST_RECORD_BYTES, size);
  if (!text && errno != ENOENT) fail("cannot read %s: %s", path, strerror(errno));
  free(path);
  return text ? text : copy_string("");
}

// afl-fuzz writes each word in single quotes, and a quote in double ones.
static struct strings unquote(const char *text) {
  struct strings words = {0};
  char *word = allocate(strlen(text) + 1, 1);
  size_t length = 0;
  char quote = '\0';
  for (; *text; text++) {
    if (quote && *text != quote) {
      word[length++] = *text;
    } else if (*text == '\'' || *text == '"') {
      quote = (char)(quote ? '\0' : *text);
    } else {
      strings_add(&words, format("%.*s", (int)length, word));
      length = 0;
    }
  }
  free(word);
  return words;
}

// Whether `words` are what `lines`, afl-fuzz's cmdline file, lists.
static bool are_listed(char *const *words, const char *lines) {
  for (; *words; words++) {
    size_t length = strlen(*words);
    if (strncmp(lines, *words, length) != 0 || lines[length] != '\n') return false;
    lines += length + 1;
  }
  return *lines == '\0';
}

static void take_option(char letter, const char *value, struct records *records) {
  if (letter == 'f') records->input_file = copy_string(value);
  if (letter == 'e') records->extension = copy_string(value);
  if (letter == 'm') records->memory = copy_string(value);
  if (letter == 'o') records->out_dir = copy_string(value);
}

// Returns how many of `words` one option word used up.
static size_t take_options(char *const *words, struct records *records) {
  if (words[0][0] != '-') return 1;
  for (const char *letter = words[0] + 1; *letter; letter++) {
    if (*letter == 'C') records->explores_crashes = true;
    if (!strchr(FUZZER_OPTIONS_WITH_VALUE, *letter)) continue;
    const char *value = letter[1] ? letter + 1 : words[1];
    if (value) take_option(*letter, value, records);
    return letter[1] ? 1 : 2;
  }
  return 1;
}

// `--` is optional, so the target's words are also recognised by the cmdline file, which alone
// would not do: it cannot tell a newline in an argument from the end of one.
static void take_command(const char *text, const char *cmdline, struct records *records) {
  struct strings words = unquote(text);
  size_t at = 1;
  while (at < words.count && strcmp(words.items[at], "--") != 0 &&
         !are_listed(words.items + at, cmdline))
    at += take_options(words.items + at, records);
  if (at < words.count && strcmp(words.items[at], "--") == 0) at++;
  for (; at < words.count; at++) strings_add(&records->arguments, copy_string(words.items[at]));
  strings_free(&words);
}

static void take_fuzzer_variables(char *text, struct records *records) {
  for (char *rest = text; rest;) {
    const char *line = strsep(&rest, "\n");
    if (starts_with(line, "AFL_CRASH_EXITCODE=")) set_variable(&records->environment, line);
    if (!starts_with(line, "AFL_PRELOAD=")) continue;
    char *preload = format("LD_PRELOAD%s", strchr(line, '='));
    set_variable(&records->environment, preload);
    free(preload);
  }
}

static void read_fuzzer_records(const char *instance, struct records *records) {
  char *setup = read_record(instance, "fuzzer_setup", NULL);
  char *cmdline = read_record(instance, "cmdline", NULL);
  char *heading = strstr(setup, COMMAND_HEADING);
  if (heading) {
    take_command(heading + strlen(COMMAND_HEADING), cmdline, records);
    *heading = '\0';
    take_fuzzer_variables(setup, records);
  }
  if (records->arguments.count == 0)
    for (char *rest = cmdline; rest && *rest;)
      strings_add(&records->arguments, copy_string(strsep(&rest, "\n")));
  free(cmdline);
  free(setup);
}

// Turns the path of afl-fuzz's input file back into `@@`.
static char *with_placeholder(const char *argument, struct records *records) {
  const char *name = strstr(argument, "/.cur_input");
  if (!name) return copy_string(argument);
  const char *ending = name + strlen("/.cur_input");
  if (*ending == '.') records->extension = copy_string(ending + 1);
  return format("%.*s@@", (int)strcspn(argument, "/"), argument);
}

static void take_runtime_record(const char *record, struct records *records) {
  const char *value = strchr(record, '=');
  if (!value++) return;
  if (starts_with(record, "cwd=/")) records->cwd = copy_string(value);
  if (starts_with(record, "target=/")) records->program = copy_string(value);
  if (starts_with(record, "env=") && strchr(value, '=')) set_variable(&records->environment, value);
}

static void read_runtime_records(const char *instance, struct records *records) {
  size_t size = 0;
  char *text = read_record(instance, "closurex_replay", &size);
  if (records->arguments.count == 0)
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
      if (starts_with(text + at, "arg="))
        strings_add(&records->arguments, with_placeholder(text + at + strlen("arg="), records));
  // The file is stale if the campaign was resumed with another program.
  size_t first = 0;
  while (first < size && !starts_with(text + first, "arg=")) first += strlen(text + first) + 1;
  if (first < size && records->arguments.count > 0 &&
      strcmp(file_name(text + first + strlen("arg=")), file_name(records->arguments.items[0])) == 0)
    for (size_t at = 0; at < size; at += strlen(text + at) + 1)
      take_runtime_record(text + at, records);
  free(text);
}

struct records read_records(const char *instance) {
  struct records records = {0};
  read_fuzzer_records(instance, &records);
  read_runtime_records(instance, &records);
  return records;
}
