// A crash as text for people. Nothing that a target wrote can act on a terminal.
#ifndef CLOSUREX_TRIAGE_REPORT_H
#define CLOSUREX_TRIAGE_REPORT_H

#include <stdio.h>

#include "afl-plugin/cli/triage/crash/outcome.h"

// "KIND in FUNCTION (FILE:LINE)"
char *crash_title(const json_t *crash);
// A numbered line for each frame.
void print_frames(FILE *stream, const json_t *frames);
// The run's standard error with its addresses named, and the stack if no sanitizer printed one.
void print_run(FILE *stream, const struct recipe *recipe, const struct run *run);

#endif
