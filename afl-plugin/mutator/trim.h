/* Shortens a new queue entry by whole messages, in a few runs. */
#ifndef CLOSUREX_MUTATOR_TRIM_H
#define CLOSUREX_MUTATOR_TRIM_H

#include "afl-plugin/mutator/sequence.h"

#include <stdbool.h>

/* Starts zeroed. */
struct trim {
  struct buffer kept, tried;
  struct sequence messages; /* of `kept` */
  size_t chunk;             /* how many messages a step drops */
  size_t step, steps;
};

/* Returns the number of steps. */
size_t trim_begin(struct trim *trim, const struct closurex_framing *framing, struct span input);
struct buffer *trim_propose(struct trim *trim, const struct closurex_framing *framing);
/* Returns the number of the next step. */
size_t trim_settle(struct trim *trim, bool same_coverage);
void trim_free(struct trim *trim);

#endif
