// The inputs, what is known about each, and orders to run them in.
#ifndef CLOSUREX_CLI_VERIFY_CORPUS_H
#define CLOSUREX_CLI_VERIFY_CORPUS_H

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/verify/result.h"

enum verdict {
  SAME,
  DIFFERENT,
  UNSTABLE,    // the fork server disagrees with itself, or the run is too close to the timeout
  UNCONFIRMED, // differed, but not when tried again
  UNEXAMINED,  // differed, and has not been looked into
  VERDICTS,
};

struct input {
  char *path;
  struct bytes content;
  int limit_ms;
  struct result expected;  // from the fork server
  unsigned unstable;       // aspects in which the fork server gave something else too
  unsigned differed;       // aspects in which a run in place gave something else
  size_t position;         // of the first such run in the plan
  bool timed_out_in_place; // in that run
  bool has_run_in_place;
  bool near_timeout, unconfirmed, confirmed;
};

// Inputs in an order, with repeats. It does not own them. Starts as {0}.
struct sequence {
  struct input **items;
  size_t count;
};

void sequence_add(struct sequence *sequence, struct input *input);
// Appends from->items[start] up to, but not including, from->items[end].
void sequence_extend(struct sequence *sequence, const struct sequence *from, size_t start,
                     size_t end);
void sequence_free(struct sequence *sequence);
// Shuffles alike on every machine, and advances `random`.
void sequence_shuffle(struct sequence *sequence, uint64_t *random);
// Sorts by content, which puts inputs with a common prefix side by side.
void sequence_sort(struct sequence *sequence);

// Reads files, folders with all below them, and afl-fuzz output folders. Fails with a message if
// there is no input. `skipped` counts the files that are too large.
struct sequence corpus_load(const struct strings *sources, size_t *skipped);
void corpus_free(struct sequence *corpus);

enum verdict input_verdict(const struct input *input);

#endif
