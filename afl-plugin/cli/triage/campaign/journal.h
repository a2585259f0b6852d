// BUNDLES/.journal: one line of JSON for each crash that was run, so that triage can resume. It is
// a private cache, and may be deleted.
#ifndef CLOSUREX_TRIAGE_JOURNAL_H
#define CLOSUREX_TRIAGE_JOURNAL_H

#include <jansson.h>

struct journal {
  char *path;
  int fd;
};

// Fails with a message if another triage is using the folder.
struct journal open_journal(const char *bundles);
// Several processes may append at once. `verdict` has a `key`.
void journal_append(const struct journal *journal, const json_t *verdict);
// An object with the last verdict of each key. A line that an interruption tore is left out.
json_t *read_journal(const struct journal *journal);
// Replaces the contents with the values of `verdicts`.
void rewrite_journal(const struct journal *journal, json_t *verdicts);

#endif
