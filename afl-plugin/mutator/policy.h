/* CLOSUREX_POLICY: how many of an entry's messages each run holds still. */
#ifndef CLOSUREX_MUTATOR_POLICY_H
#define CLOSUREX_MUTATOR_POLICY_H

#include "afl-plugin/mutator/random.h"

#define POLICY_HELP "CLOSUREX_POLICY must be none, balanced, aggressive or upper-quartile"

/* A visit to a queue entry is a batch at the policy's boundary, and then a few runs that may change
 * any message. Those come together so that the snapshot moves twice a visit and no more. */
enum { BATCH_RUNS = 500, ROOT_RUNS = 24, VISIT_RUNS = BATCH_RUNS + ROOT_RUNS };

enum policy_kind { POLICY_NONE, POLICY_BALANCED, POLICY_AGGRESSIVE, POLICY_UPPER_QUARTILE };

/* Starts zeroed. A boundary is the number of messages before it: 0 is the root, and the last one
 * comes before the last message. */
struct policy {
  enum policy_kind kind;
  size_t entry, messages;
  size_t boundary;
  size_t runs, fruitless_runs;
  size_t *steps_back; /* for each entry, how far `aggressive` has come from the last boundary */
  size_t steps_room;
};

/* Returns false if `setting`, which may be NULL, names no policy. */
bool policy_choose(struct policy *policy, const char *setting);
void policy_begin_visit(struct policy *policy, size_t entry, size_t messages,
                        struct random *random);
size_t policy_next_boundary(struct policy *policy);
void policy_note_find(struct policy *policy);

#endif
