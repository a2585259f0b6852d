// What `closurex verify` found, as JSON and as text.
#ifndef CLOSUREX_CLI_VERIFY_REPORT_H
#define CLOSUREX_CLI_VERIFY_REPORT_H

#include <jansson.h>

#include "afl-plugin/cli/verify/session.h"

enum conclusion { ALL_SAME, SOME_DIFFERENT, INCONCLUSIVE }; // also the exit status

// The report that docs/verify.md describes. `surveyed` is false if no input was compared.
json_t *make_report(const struct session *session, bool surveyed, enum conclusion *conclusion);
void print_verify_report(const json_t *report);

#endif
