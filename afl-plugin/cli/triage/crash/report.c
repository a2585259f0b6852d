// A crash as text for people.
#include "afl-plugin/cli/triage/crash/report.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/crash/sanitizer.h"
#include "afl-plugin/cli/triage/crash/signature.h"
#include "afl-plugin/cli/triage/values.h"

enum { MOST_LINES_A_STACK = 40 };

char *crash_title(const json_t *crash) {
  if (!*crash_function(crash)) return copy_string(text_at(crash, "kind"));
  char *site = crash_site(crash);
  char *title = format("%s in %s (%s)", text_at(crash, "kind"), crash_function(crash), site);
  free(site);
  return title;
}

static void put_line(FILE *stream, const char *text) {
  char *line = printable(text);
  fprintf(stream, "%s\n", line);
  free(line);
}

// Numbers them from `*number` on.
static void continue_stack(FILE *stream, const json_t *frames, int *number) {
  for (size_t i = 0; i < json_array_size(frames); i++, ++*number) {
    if (*number == MOST_LINES_A_STACK) put_line(stream, "    ...");
    if (*number >= MOST_LINES_A_STACK) continue;
    const json_t *frame = json_array_get(frames, i);
    const char *file = text_at(frame, "file");
    char *place = *file ? format("%s:%lld", file, number_at(frame, "line"))
                        : format("(%s)", text_at(frame, "module"));
    char *line = format("    #%d %s %s", *number, text_at(frame, "function"), place);
    put_line(stream, line);
    free(line);
    free(place);
  }
}

void print_frames(FILE *stream, const json_t *frames) { continue_stack(stream, frames, &(int){0}); }

// Returns whether the output held a stack.
static bool print_output(FILE *stream, const struct recipe *recipe, const char *output) {
  char *text = copy_string(output);
  bool has_stack = false;
  int number = 0;
  for (char *rest = text; rest && *rest;) {
    const char *line = strsep(&rest, "\n");
    json_t *place = parse_sanitizer_frame(line);
    if (place) {
      continue_stack(stream, frames_of(recipe, place), &number);
      has_stack = true;
    } else {
      put_line(stream, line);
      number = 0;
    }
    json_decref(place);
  }
  free(text);
  return has_stack;
}

void print_run(FILE *stream, const struct recipe *recipe, const struct run *run) {
  const json_t *sample = json_array_get(json_object_get(run->result, "samples"), 0);
  const json_t *stack = sample ? sample : json_object_get(run->result, "stack");
  if (print_output(stream, recipe, run->output) || json_array_size(stack) == 0) return;
  if (sample)
    fprintf(stream, "Still running after %d s, at:\n", recipe->timeout_seconds);
  else
    fprintf(stream, "%s, at:\n", strsignal((int)number_at(run->result, "signal")));
  int number = 0;
  for (size_t i = 0; i < json_array_size(stack); i++)
    continue_stack(stream, frames_of(recipe, json_array_get(stack, i)), &number);
}
