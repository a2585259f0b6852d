// One `closurex verify`: its settings and findings, and running a sequence on a new server.
#ifndef CLOSUREX_CLI_VERIFY_SESSION_H
#define CLOSUREX_CLI_VERIFY_SESSION_H

#include "afl-plugin/cli/common/stats.h"
#include "afl-plugin/cli/verify/budget.h"
#include "afl-plugin/cli/verify/corpus.h"
#include "afl-plugin/cli/verify/target.h"

enum { MOST_DIFFERENCES = 5 };

struct difference {
  struct input *input;
  struct sequence after; // the earlier inputs that bring it about
  bool shortest;         // none of them can be left out
  bool by_build;         // the ClosureX build differs from the reference under the fork server too
  unsigned aspects;
  struct evidence expected, got;
};

struct session {
  struct target target;
  uint64_t seed;
  unsigned ignored; // aspects
  struct budget budget;
  struct sequence corpus;
  struct sequence not_reached; // inputs that left the corpus for lack of time
  struct strings file_lists;   // owns those of all results
  size_t skipped;
  struct sequence plan; // every run in place, in order, on one server
  struct stats stats;   // closurex_stats of that server
  struct difference differences[MOST_DIFFERENCES];
  size_t difference_count;
};

void difference_free(struct difference *difference);
// Forgets what the runs have shown about the inputs.
void session_start_over(struct session *session);
void session_free(struct session *session);

// Each starts a server, runs `sequence` and returns a new array of its results. `title`, if not
// NULL, is shown as progress. `last`, if not NULL, is replaced by the evidence of the last run.
// Once the step's budget is spent, the runs after the first are NOT_MADE.

// Under the fork server. With a reference, that gives the outcome and output.
struct result *run_expected(struct session *session, const struct sequence *sequence,
                            const char *title, struct evidence *last);
// Under the fork server, with the ClosureX build alone.
struct result *run_forked(struct session *session, const struct sequence *sequence);
struct result *run_in_place(struct session *session, const struct sequence *sequence,
                            const char *title, struct evidence *last);
// As run_in_place(), and replaces session->stats. Fails if the target is not a ClosureX build.
struct result *run_and_count(struct session *session, const struct sequence *sequence,
                             const char *title);

// Marks the files that a persistent harness opens before its loop. Returns false if `input` does
// not come to the end of an iteration, and so cannot show them.
bool find_set_up_files(struct session *session, const struct input *input);

// Runs `sequence` under the fork server, and marks the inputs on which it has changed its mind.
void check_stability(struct session *session, const struct sequence *sequence, const char *title);
void note_instability(const struct session *session, struct input *input, const struct result *got);

// The aspects in which `got` is unexpected, of those that are neither ignored nor unstable.
unsigned deviation(const struct session *session, const struct input *input,
                   const struct result *got);

#endif
