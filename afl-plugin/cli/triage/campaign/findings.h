// The crash and hang files of a campaign, and the verdict on each.
#ifndef CLOSUREX_TRIAGE_FINDINGS_H
#define CLOSUREX_TRIAGE_FINDINGS_H

#include "afl-plugin/cli/triage/campaign/journal.h"
#include "afl-plugin/cli/triage/campaign/setup.h"

#define REPRODUCED "reproduced"
#define NOT_REPRODUCED "not reproduced"
#define NOT_KNOWN "unknown"

struct finding {
  const char *path;
  const struct setup *setup; // in the end one of `warm`, if it crashes only there
  struct warm_setups warm;
  char *key;       // equal for equal bytes under one setup; NULL if the file cannot be read
  json_t *verdict; // status; runs; reason, or crash and pinned
  size_t bug;      // an index, once a reproduced crash has been grouped
};

struct findings {
  struct finding *items;
  size_t count;
};

// `path` and `setup` must outlive the list.
void add_finding(struct findings *findings, const char *path, const struct setup *setup,
                 struct warm_setups warm);
// Gives each a verdict, from the journal or by running it.
void examine_findings(struct findings *findings, const struct journal *journal, int workers);
// Drops the verdicts that a later triage should not rely on: a changed machine may change them.
void forget_failures(const struct journal *journal);

// Whether afl-fuzz saved it as a hang.
bool is_hang_file(const struct finding *finding);
// The crash of a reproduced finding, else NULL.
json_t *crash_of(const struct finding *finding);

#endif
