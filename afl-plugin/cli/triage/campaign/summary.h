// What `closurex triage` prints: a table, or the same as JSON.
#ifndef CLOSUREX_TRIAGE_SUMMARY_H
#define CLOSUREX_TRIAGE_SUMMARY_H

#include "afl-plugin/cli/triage/campaign/bugs.h"

// The object that --json prints; docs/triage.md describes it.
json_t *summarise(const struct findings *findings, const struct bugs *bugs, const char *bundles);
void print_summary(const json_t *summary);

#endif
