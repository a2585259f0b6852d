// Running an input and judging how it ended. What afl-fuzz takes for a crash is one here, unless
// we or the machine caused it.
#include "afl-plugin/cli/triage/crash/outcome.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/files.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/crash/frames.h"
#include "afl-plugin/cli/triage/crash/sanitizer.h"
#include "afl-plugin/cli/triage/crash/signature.h"
#include "afl-plugin/cli/triage/crash/symbols.h"
#include "afl-plugin/cli/triage/values.h"

enum { EXIT_LEAK = 23, EXIT_BAD_SETTING = 78, EXIT_UNINITIALISED = 86 };

const json_t *frames_of(const struct recipe *recipe, const json_t *place) {
  char *seen = exact_text(json_array_get(place, 0));
  if (!seen) seen = copy_string("?");
  // A sanitizer names the program after /proc/self/exe, which is the loader if that started it.
  bool misnamed = recipe->loader && strcmp(file_name(seen), recipe->loader) == 0;
  char *absolute = seen[0] == '.' ? join_path(recipe->cwd, seen) : copy_string(seen);
  char *path = source_of(recipe, misnamed ? recipe->program : absolute);
  const json_t *frames = frames_at(path, (uint64_t)json_integer_value(json_array_get(place, 1)));
  free(path);
  free(absolute);
  free(seen);
  return frames;
}

static json_t *own_frames_of(const struct recipe *recipe, const json_t *stack, bool on_purpose) {
  json_t *frames = json_array();
  for (size_t i = 0; i < json_array_size(stack); i++)
    json_array_extend(frames, (json_t *)frames_of(recipe, json_array_get(stack, i)));
  json_t *own = own_frames(frames, &recipe->grouping, on_purpose);
  json_decref(frames);
  return own;
}

static char *failure_to_load(const struct run *run) {
  static const char *const signs[] = {"error while loading shared libraries", "symbol lookup error",
                                      "' not found (required by"};
  json_int_t status = number_at(run->result, "exit");
  bool failed = status == EXIT_BAD_SETTING && strstr(run->output, "closurex: ");
  for (size_t i = 0; i < COUNT_OF(signs); i++)
    failed = failed || ((status == 1 || status == 127) && strstr(run->output, signs[i]));
  return failed ? last_line(run->output) : NULL;
}

// Why the run says nothing about the input, or NULL.
static char *find_failure(const struct recipe *recipe, const struct run *run) {
  json_int_t signal = number_at(run->result, "signal");
  if (*text_at(run->result, "error")) return copy_string(text_at(run->result, "error"));
  if (text_is(run->result, "limit", "time"))
    return format("still running after %d s (--timeout)", recipe->timeout_seconds);
  if (text_is(run->result, "limit", "memory") || signal == SIGXFSZ)
    return format("used more than %d MB (--memory)", recipe->memory_mb);
  if (signal == SIGKILL) return copy_string("killed by SIGKILL, as when memory runs out");
  if (!signal && number_at(run->result, "exit") == 0) return NULL;
  char *failure = sanitizer_failure(run->output);
  return failure ? failure : failure_to_load(run);
}

static char *name_signal(int signal) {
  const char *name = sigabbrev_np(signal);
  return name ? copy_string(name) : format("%d", signal);
}

// An abort says little: the message before it names the cause. Returns that line, or NULL.
static char *explain_abort(const char *output, char **kind) {
  static const char *const causes[][2] = {
      {"closurex: rss-limit", "rss-limit"},
      {"closurex: malloc-limit", "malloc-limit"},
      {"Assertion `", "assertion-failure"},
      {"*** stack smashing detected", "stack-smashing"},
      {"*** buffer overflow detected", "buffer-overflow"},
      {"free(): ", "heap-corruption"},
      {"malloc(): ", "heap-corruption"},
      {"realloc(): ", "heap-corruption"},
      {"munmap_chunk(): ", "heap-corruption"},
      {"double free or corruption", "heap-corruption"},
      {"corrupted size vs", "heap-corruption"},
      {"corrupted double-linked list", "heap-corruption"},
      {"terminate called after throwing", "uncaught-exception"},
  };
  for (size_t i = 0; i < COUNT_OF(causes); i++) {
    char *line = last_line_from(output, causes[i][0]);
    if (!line) continue;
    free(*kind);
    *kind = copy_string(causes[i][1]);
    return line;
  }
  return NULL;
}

static char *find_kind(const struct run *run, const struct sanitizer_report *report) {
  int signal = (int)number_at(run->result, "signal");
  if (report->kind) return copy_string(report->kind);
  if (flag_at(run->result, "stack_overflow")) return copy_string("stack-overflow");
  return signal ? name_signal(signal) : format("exit-%lld", number_at(run->result, "exit"));
}

// Rust writes "thread 'main' panicked at FILE:LINE:COLUMN:". Later panics follow from the first.
static char *explain_panic(const char *output, char **kind) {
  const char *start = strstr(output, " panicked at ");
  if (!start++) return NULL;
  free(*kind);
  *kind = copy_string(RUST_PANIC);
  return format("%.*s", (int)strcspn(start, "\n"), start);
}

// A panic that unwound before the abort has left the stack, so its message must stand for it.
static json_t *unwound_frame(const char *message) {
  const char *quote = strrchr(message, '\''); // before Rust 1.73: at 'TEXT', FILE:LINE:COLUMN
  const char *place = quote && quote[1] == ',' ? quote + 2 : message + strlen("panicked at");
  place += strspn(place, " ");
  char *file = format("%.*s", (int)strcspn(place, ":"), place);
  long line = place[strlen(file)] ? strtol(place + strlen(file) + 1, NULL, 10) : 0;
  char *symbol = format("%s:%ld", file_name(file), line);
  json_t *frame =
      json_pack("{sssososIss}", "function", "an unwound function", "symbol", json_text(symbol),
                "file", json_text(file), "line", (json_int_t)line, "module", "");
  free(symbol);
  free(file);
  return frame;
}

static json_t *describe_crash(const struct recipe *recipe, const struct run *run,
                              const struct sanitizer_report *report) {
  char *kind = find_kind(run, report);
  char *message = strcmp(kind, "ABRT") == 0 ? explain_abort(run->output, &kind) : NULL;
  if (strcmp(kind, "ABRT") == 0 && !message && recipe->grouping.version >= GROUPING_BY_CAUSE)
    message = explain_panic(run->output, &kind);
  json_t *crash =
      json_pack("{sosIso}", "kind", json_text(kind), "signal", number_at(run->result, "signal"),
                "summary", json_text(message ? message : report->summary));
  bool on_purpose = is_on_purpose(crash, &recipe->grouping);
  json_t *own = own_frames_of(recipe, report->stack, on_purpose);
  if (json_array_size(own) == 0) {
    json_decref(own);
    own = own_frames_of(recipe, json_object_get(run->result, "stack"), on_purpose);
  }
  if (message && strcmp(kind, RUST_PANIC) == 0 &&
      strstr(run->output, "function that cannot unwind"))
    json_array_insert_new(own, 0, unwound_frame(message));
  // Where a run stands when its size is noticed is chance.
  if (strcmp(kind, "rss-limit") == 0) json_array_clear(own);
  sign_crash(crash, own, &recipe->grouping);
  json_decref(own);
  free(message);
  free(kind);
  return crash;
}

static json_t *describe_hang(const struct recipe *recipe, const json_t *samples) {
  json_t *stacks = json_array();
  for (size_t i = 0; i < json_array_size(samples); i++) {
    json_t *own = own_frames_of(recipe, json_array_get(samples, i), false);
    if (json_array_size(own)) json_array_append(stacks, own);
    json_decref(own);
  }
  json_t *crash = json_pack("{sssisn}", "kind", HANG, "signal", 0, "summary");
  json_t *shared = shared_frames(stacks);
  // Stacks that are too deep to be unwound whole have no outer frames to share.
  bool whole = json_array_size(shared) > 0;
  sign_crash(crash, whole ? shared : json_array_get(stacks, 0), &recipe->grouping);
  json_decref(shared);
  json_decref(stacks);
  return crash;
}

static void judge(const struct recipe *recipe, struct outcome *outcome) {
  const struct run *run = &outcome->run;
  struct sanitizer_report report = {0};
  bool reported = find_sanitizer_report(run->output, &report);
  json_int_t status = number_at(run->result, "exit");
  if (number_at(run->result, "signal") || status == recipe->crash_exit_code ||
      (reported && (status == EXIT_LEAK || status == EXIT_UNINITIALISED))) {
    outcome->ending = CRASH;
    outcome->crash = describe_crash(recipe, run, &report);
  } else {
    outcome->ending = NO_CRASH;
    outcome->reason = format("exit status %lld", status);
  }
  sanitizer_report_free(&report);
}

struct outcome try_input(const struct recipe *recipe, const char *input) {
  struct outcome outcome = {.ending = UNKNOWN, .run = run_target(recipe, input, WATCH_SIGNALS)};
  if (leak_check_met_tracer(outcome.run.output)) {
    run_free(&outcome.run);
    outcome.run = run_target(recipe, input, WATCH_STATUS);
  }
  const json_t *samples = json_object_get(outcome.run.result, "samples");
  if (json_array_size(samples) > 0) {
    outcome.ending = CRASH;
    outcome.crash = describe_hang(recipe, samples);
    return outcome;
  }
  outcome.reason = find_failure(recipe, &outcome.run);
  if (!outcome.reason) judge(recipe, &outcome);
  return outcome;
}

void outcome_free(struct outcome *outcome) {
  free(outcome->reason);
  json_decref(outcome->crash);
  run_free(&outcome->run);
}

bool has_hash(const struct outcome *outcome, const char *stack_hash) {
  return outcome->ending == CRASH && text_is(outcome->crash, "stack_hash", stack_hash);
}
