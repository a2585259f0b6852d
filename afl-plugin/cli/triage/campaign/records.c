// What an instance's folder says about how its target was run.
#include "afl-plugin/cli/triage/campaign/records.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/campaign.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/common/afl-options.h"

enum { MOST_RECORD_BYTES = 16 << 20 };

#define COMMAND_HEADING "# command line:\n"

// Gives "" for a file that is not there.
static char *read_record(const char *instance, const char *name, size_t *size) {
  char *path = join_path(instance, name);
  char *text = read_file(path, MOST_RECORD_BYTES, size);
  if (!text && errno != ENOENT) fail("cannot read %s: %s", path, strerror(errno));
  free(path);
  return text ? text : copy_string("");
}

// afl-fuzz writes each word in single quotes, and a quote in double ones. Turns `text` into words
// that each end with a NUL, and returns their end.
static const char *unquote(char *text) {
  char *end = text;
  char quote = '\0';
  for (; *text; text++) {
    if (quote && *text != quote)
      *end++ = *text;
    else if (*text == '\'' || *text == '"')
      quote = (char)(quote ? '\0' : *text);
    else
      *end++ = '\0';
  }
  return end;
}

// Whether the words from `word` to `end` are what `lines`, afl-fuzz's cmdline file, lists.
static bool are_listed(const char *word, const char *end, const char *lines) {
  for (; word < end; word = afl_word_after(word)) {
    size_t length = strlen(word);
    if (strncmp(lines, word, length) != 0 || lines[length] != '\n') return false;
    lines += length + 1;
  }
  return *lines == '\0';
}

static void take_option(char letter, const char *value, struct records *records) {
  if (letter == 'C') records->explores_crashes = true;
  if (!value) return;
  if (letter == 'f') records->input_file = copy_string(value);
  if (letter == 'e') records->extension = copy_string(value);
  if (letter == 'm') records->memory = copy_string(value);
  if (letter == 't') records->timeout_ms = strtol(value, NULL, 10);
  if (letter == 'o') records->out_dir = copy_string(value);
}

// Past an unknown option, the target's words are recognised by the cmdline file, which alone would
// not do: it cannot tell a newline in an argument from the end of one.
static void take_command(const char *instance, struct afl_options walk, const char *cmdline,
                         struct records *records) {
  while (afl_next_option(&walk)) take_option(walk.letter, walk.value, records);
  const char *word = walk.word;
  if (walk.end == AFL_END_UNCERTAIN) {
    notice("%s was fuzzed with -%c, which this ClosureX does not know. Any -C, -e, -f, -m or -t "
           "after\n"
           "it is not applied. Upgrade ClosureX, or move that option to the end in fuzzer_setup.",
           instance, walk.letter);
    while (word < walk.limit && !are_listed(word, walk.limit, cmdline)) word = afl_word_after(word);
  }
  for (; word < walk.limit; word = afl_word_after(word))
    strings_add(&records->arguments, copy_string(word));
}

// AFL_TARGET_ENV holds NAME=VALUE, parted by spaces. A value may be in either kind of quotes.
static void take_target_variables(const char *text, struct strings *environment) {
  for (const char *equals = NULL; (equals = strchr(text, '='));) {
    text += strspn(text, " ");
    bool quoted = equals[1] == '\'' || equals[1] == '"';
    const char *value = equals + 1 + quoted;
    const char *end = strchrnul(value, quoted ? equals[1] : ' ');
    char *assignment = format("%.*s=%.*s", (int)(equals - text), text, (int)(end - value), value);
    set_variable(environment, assignment);
    free(assignment);
    text = *end ? end + 1 : end;
  }
}

static void take_fuzzer_variable(const char *assignment, struct records *records) {
  const char *value = strchr(assignment, '=');
  if (!value++) return;
  if (starts_with(assignment, "AFL_CRASH_EXITCODE=") ||
      starts_with(assignment, PLACEHOLDER_VARIABLE "="))
    set_variable(&records->environment, assignment);
  if (starts_with(assignment, "AFL_TARGET_ENV="))
    take_target_variables(value, &records->environment);
  if (starts_with(assignment, "AFL_HANG_TMOUT="))
    records->hang_timeout_ms = strtol(value, NULL, 10);
  if (!starts_with(assignment, "AFL_PRELOAD=")) return;
  char *preload = format("LD_PRELOAD=%s", value);
  set_variable(&records->environment, preload);
  free(preload);
}

static void read_fuzzer_records(const char *instance, struct records *records) {
  char *setup = read_record(instance, "fuzzer_setup", NULL);
  char *cmdline = read_record(instance, "cmdline", NULL);
  char *heading = strstr(setup, COMMAND_HEADING);
  if (heading) {
    char *line = heading + strlen(COMMAND_HEADING);
    take_command(instance, afl_options_of(line, unquote(line)), cmdline, records);
    *heading = '\0';
    for (char *rest = setup; rest;) take_fuzzer_variable(strsep(&rest, "\n"), records);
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
  if (strcmp(record, "vm=yes") == 0) records->in_vm = true;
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

// afl-fuzz's variables come last, because AFL_TARGET_ENV overrides the others.
static void read_launcher_records(const char *instance, struct records *records) {
  char *kept = kept_folder_of(instance);
  size_t size = 0;
  char *command = read_record(kept, KEPT_COMMAND, &size);
  take_command(instance, afl_options_of(command, command + size), "", records);
  size = 0;
  char *notes = read_record(kept, KEPT_NOTES, &size);
  for (const char *note = notes; note < notes + size; note = afl_word_after(note))
    if (!starts_with(note, "env=AFL_")) take_runtime_record(note, records);
  for (const char *note = notes; note < notes + size; note = afl_word_after(note))
    if (starts_with(note, "env=AFL_")) take_fuzzer_variable(note + strlen("env="), records);
  free(notes);
  free(command);
  free(kept);
}

struct records read_records(const char *instance) {
  struct records records = {0};
  if (has_kept_folder(instance)) {
    read_launcher_records(instance, &records);
  } else {
    read_fuzzer_records(instance, &records);
    read_runtime_records(instance, &records);
  }
  return records;
}
