/* Reads and checks the settings. This runs before libc's own set-up, and uses none of it. */
#include "afl-plugin/runtime/server/settings.h"
#include "afl-plugin/runtime/server/log.h"
#include "closurex.h"

#define PREFIX "CLOSUREX_"

/* Every variable of the project, also those that only other parts read. */
static const char known_names[] =
    "MODE, SNAPSHOT, WARM_UP, FILES, JOURNAL, DISABLE, CHECK, MESSAGES, SEED, "
    "POLICY, RSS_LIMIT_MB, MALLOC_LIMIT_MB, CONNECT, OUTBOUND, INPUT_FILE, OUT_DIR";

/* The place of `word`, which ends at `end`, in a list with ", " between its items; or -1. */
static int place_in(const char *list, const char *word, char end) {
  for (int place = 0; *list; place++) {
    const char *at = word;
    while (*list && *list != ',' && *list == *at) list++, at++;
    if (*at == end && (!*list || *list == ',')) return place;
    while (*list && *list++ != ' ') continue;
  }
  return -1;
}

static int find(const struct settings *settings, const char *name, const char *value,
                const char *choices) {
  int place = place_in(choices, value, '\0');
  if (place >= 0) return place;
  char shown[64];
  cx_format(shown, "%s", value);
  log_message(settings, "%s is '%s', which is not one of: %s", name, shown, choices);
  cx_exit_now(EXIT_BAD_SETTING);
}

/* The first choice is the default. */
static int choose(const struct settings *settings, const char *name, const char *choices) {
  const char *value = settings_find(settings, name);
  return value && *value ? find(settings, name, value, choices) : 0;
}

static void read_disabled(struct settings *settings) {
#define AS_TEXT(name, text) ", " text
  static const char names[] = CX_OPTIMISATIONS(AS_TEXT);
  /* From `closurex verify`, which would otherwise compare forked runs with forked runs. */
  if (settings_find(settings, "__" PREFIX "IN_PLACE")) settings->disabled |= 1U << CX_FORKING;
  for (const char *at = settings_find(settings, PREFIX "DISABLE"); at && *at; at += *at != '\0') {
    char word[64] = "";
    for (size_t length = 0; *at && *at != ',' && *at != ' '; at++)
      if (length < sizeof word - 1) word[length++] = *at;
    if (*word) settings->disabled |= 1U << find(settings, PREFIX "DISABLE", word, names + 2);
  }
}

/* Choosing goes by time, and with CLOSUREX_CHECK no choice does. */
static void read_warm_up(struct settings *settings) {
  const char *value = settings_find(settings, PREFIX "WARM_UP");
  bool is_set = value && *value;
  settings->warm_up = is_set && !cx_equal(value, "none") ? value : NULL;
  settings->chooses_warm_up = !is_set && settings->snapshot != SNAPSHOT_MAIN && !settings->check;
}

static void read_seed(struct settings *settings) {
  const char *value = settings_find(settings, PREFIX "SEED");
  settings->is_seeded = value && *value;
  for (const char *digit = value; settings->is_seeded && *digit; digit++) {
    if (*digit >= '0' && *digit <= '9' &&
        !__builtin_mul_overflow(settings->seed, 10, &settings->seed) &&
        !__builtin_add_overflow(settings->seed, *digit - '0', &settings->seed))
      continue;
    log_message(settings, PREFIX "SEED is '%s', which is not a number from 0 to %lu", value,
                UINT64_MAX);
    cx_exit_now(EXIT_BAD_SETTING);
  }
}

/* closurex.h checks this too, but in a run, where a fuzzer would hide the message. */
static void check_framing(const struct settings *settings) {
  struct closurex_framing framing;
  if (closurex_parse_framing(&framing, settings_find(settings, PREFIX "MESSAGES"))) return;
  log_message(settings, "%s", CLOSUREX_FRAMING_HELP);
  cx_exit_now(EXIT_BAD_SETTING);
}

static void warn_of_unknown_names(const struct settings *settings) {
  for (char **entry = settings->fuzzer.environment; *entry; entry++) {
    const char *name = cx_after(*entry, PREFIX);
    if (!name || place_in(known_names, name, '=') >= 0) continue;
    char shown[64];
    cx_format(shown, "%s", *entry);
    for (char *at = shown; *at; at++)
      if (*at == '=') *at = '\0';
    log_message(settings, "%s is not a setting and is ignored; after " PREFIX " comes one of: %s",
                shown, known_names);
  }
}

static void check_named_places(const struct settings *settings) {
  const struct fuzzer *fuzzer = &settings->fuzzer;
  char inside[sizeof fuzzer->out_folder + 2];
  if (fuzzer->named_folder) {
    cx_format(inside, "%s/.", fuzzer->out_folder);
    long result = fuzzer->out_folder[0] ? cx_sys(mkdir, fuzzer->out_folder, 0777) : -ENAMETOOLONG;
    if (result == 0 || result == -EEXIST) result = cx_sys(access, inside, W_OK);
    if (result < 0) {
      log_message(settings,
                  PREFIX "OUT_DIR cannot be used: %s. Name a folder that can be made or "
                         "written, instead of '%s'",
                  cx_error_text(result), fuzzer->named_folder);
      cx_exit_now(EXIT_BAD_SETTING);
    }
  }
  /* Another libc does not show us the arguments, and its runs repeat the start-up anyway. */
  if (fuzzer->named_input && *fuzzer->arguments && !input_name_fits(fuzzer))
    log_message(
        settings,
        PREFIX
        "INPUT_FILE is ignored, so runs repeat the start-up. It must name "
        "an existing file that is the target's standard input or is in its arguments, unlike '%s'",
        fuzzer->named_input);
}

void settings_read(struct settings *settings, char **arguments, char **environment) {
  *settings = (struct settings){0};
  fuzzer_look(&settings->fuzzer, arguments, environment);
  settings->mode = choose(settings, PREFIX "MODE", "auto, fork, strict");
  settings->snapshot = choose(settings, PREFIX "SNAPSHOT", "auto, late, main");
  settings->rolls_back = choose(settings, PREFIX "FILES", "real, rollback");
  settings->check = choose(settings, PREFIX "CHECK", "0, 1");
  settings->outbound = choose(settings, PREFIX "OUTBOUND", "none, local, all");
  read_warm_up(settings);
  read_disabled(settings);
  read_seed(settings);
  check_framing(settings);
  if (settings->fuzzer.is_attached) check_named_places(settings);
  if (settings->fuzzer.is_attached) warn_of_unknown_names(settings);
}
