// Setting the sanitizers' options, and reading their reports.
#ifndef CLOSUREX_TRIAGE_SANITIZER_H
#define CLOSUREX_TRIAGE_SANITIZER_H

#include <jansson.h>
#include <stdbool.h>

#include "afl-plugin/cli/common/alloc.h"

struct sanitizer_report {
  char *summary; // "AddressSanitizer: heap-buffer-overflow"
  char *kind;    // "heap-buffer-overflow"
  json_t *stack; // of the error, as unwind.h gives one
};

// Keeps what the campaign's options say is a crash, and makes each one an unsymbolized report.
void set_sanitizer_options(struct strings *environment);

// Finds the last report in a target's standard error.
bool find_sanitizer_report(const char *output, struct sanitizer_report *report);
void sanitizer_report_free(struct sanitizer_report *report);
// [module's path, address] if `line` is a frame of a report, else NULL.
json_t *parse_sanitizer_frame(const char *line);

// The line in which a sanitizer says that it failed itself, or NULL.
char *sanitizer_failure(const char *output);
bool leak_check_met_tracer(const char *output);

// The last line of `text` that holds `part`, from there on, or NULL.
char *last_line_from(const char *text, const char *part);

#endif
