// Setting the sanitizers' options, and reading their reports.
#include "afl-plugin/cli/triage/crash/sanitizer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/triage/run/recipe.h"
#include "afl-plugin/cli/triage/values.h"

// Options that decide what is a crash, as afl-fuzz sets them for a user who does not.
static const char *const campaign_defaults[][2] = {
    {"ASAN_OPTIONS", "detect_leaks=0:allocator_may_return_null=1:detect_odr_violation=0:"
                     "detect_stack_use_after_return=0"},
    {"LSAN_OPTIONS", "exitcode=23"},
    {"MSAN_OPTIONS", "exit_code=86:allocator_may_return_null=1"},
    {"TSAN_OPTIONS", "allocator_may_return_null=1"},
    {"UBSAN_OPTIONS", "halt_on_error=1"},
};

// A sanitizer also reads the variables of the ones it contains, so all get these.
static const char reporting[] =
    "abort_on_error=1:symbolize=0:log_path=stderr:color=never:print_summary=1:print_stacktrace=1:"
    "malloc_context_size=30:fast_unwind_on_malloc=1:handle_segv=1:handle_sigbus=1:handle_sigfpe=1:"
    "handle_sigill=1:handle_abort=1";

void set_sanitizer_options(struct strings *environment) {
  for (size_t i = 0; i < COUNT_OF(campaign_defaults); i++) {
    const char *name = campaign_defaults[i][0];
    const char *own = variable_in(environment, name);
    char *assignment = format("%s=%s:%s", name, own ? own : campaign_defaults[i][1], reporting);
    set_variable(environment, assignment);
    free(assignment);
  }
}

static const char *find_last(const char *text, const char *end, const char *part) {
  const char *last = NULL;
  for (const char *at = text; (at = strstr(at, part)) && (!end || at < end); at++) last = at;
  return last;
}

static char *copy_line(const char *start) {
  return format("%.*s", (int)strcspn(start, "\n"), start);
}

char *last_line_from(const char *text, const char *part) {
  const char *found = find_last(text, NULL, part);
  return found ? copy_line(found) : NULL;
}

static bool is_frame(const char *line) {
  size_t indent = strspn(line, " ");
  return indent > 0 && line[indent] == '#' && isdigit((unsigned char)line[indent + 1]);
}

// "    #1 0x55d0c1  (/path/to/program+0x1c1) (BuildId: 12ab)"
json_t *parse_sanitizer_frame(const char *line) {
  const char *open = is_frame(line) ? strchr(line, '(') : NULL;
  const char *plus = open ? find_last(open, NULL, "+0x") : NULL;
  if (!plus) return NULL;
  char *path = format("%.*s", (int)(plus - open - 1), open + 1);
  json_t *frame = json_pack("[oI]", json_exact(path), (json_int_t)strtoull(plus + 1, NULL, 16));
  free(path);
  return frame;
}

static json_t *first_stack(const char *start, const char *end) {
  json_t *stack = json_array();
  char *text = format("%.*s", (int)(end - start), start);
  bool begun = false;
  for (char *rest = text; rest;) {
    const char *line = strsep(&rest, "\n");
    if (begun && !is_frame(line)) break;
    begun = is_frame(line);
    json_t *frame = parse_sanitizer_frame(line);
    if (frame) json_array_append_new(stack, frame);
  }
  free(text);
  return stack;
}

static const char *find_heading(const char *output, const char *summary) {
  static const char *const headings[] = {"==ERROR: ", "WARNING: MemorySanitizer",
                                         "WARNING: ThreadSanitizer", "runtime error: "};
  const char *latest = NULL;
  for (size_t i = 0; i < COUNT_OF(headings); i++) {
    const char *found = find_last(output, summary, headings[i]);
    if (found && (!latest || found > latest)) latest = found;
  }
  return latest;
}

// The words before the first that gives a place, joined by hyphens.
static char *kind_from(const char *description) {
  if (isdigit((unsigned char)description[0])) return copy_string("memory-leak");
  char *kind = copy_line(description);
  size_t length = 0;
  for (char *word = kind;; word++) {
    word += strspn(word, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-");
    if (word > kind && word[-1] != '-' && (*word == ' ' || *word == '\0' || length == 0))
      length = (size_t)(word - kind);
    if (*word != ' ') break;
    *word = '-';
  }
  kind[length] = '\0';
  return kind;
}

bool find_sanitizer_report(const char *output, struct sanitizer_report *report) {
  const char *summary = find_last(output, NULL, "SUMMARY: ");
  const char *heading = summary ? find_heading(output, summary) : NULL;
  if (!heading) return false;
  const char *tool = summary + strlen("SUMMARY: ");
  const char *colon = tool + strcspn(tool, " \n");
  if (colon - tool < 10 || strncmp(colon - 10, "Sanitizer: ", 11) != 0) return false;
  report->kind = kind_from(colon + 1);
  report->summary = format("%.*s %s", (int)(colon - tool), tool, report->kind);
  report->stack = first_stack(heading, summary);
  return true;
}

void sanitizer_report_free(struct sanitizer_report *report) {
  free(report->summary);
  free(report->kind);
  json_decref(report->stack);
}

char *sanitizer_failure(const char *output) {
  static const char *const signs[] = {
      "Sanitizer failed to ",
      "Sanitizer: CHECK failed",
      "Sanitizer CHECK failed",
      "Sanitizer: out of memory",
      "allocator is out of memory",
      "ReserveShadowMemoryRange failed",
      "Shadow memory range interleav",
      "Sanitizer can not mmap",
      "unexpected memory mapping",
      "LeakSanitizer has encountered a fatal error",
      "ASan runtime does not come first",
  };
  char *line = NULL;
  for (size_t i = 0; i < COUNT_OF(signs) && !line; i++) line = last_line_from(output, signs[i]);
  return line;
}

bool leak_check_met_tracer(const char *output) {
  return strstr(output, "LeakSanitizer does not work under ptrace") != NULL;
}
