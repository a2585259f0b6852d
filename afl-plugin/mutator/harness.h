/* Mutations by the harness's own LLVMFuzzerCustomMutator and LLVMFuzzerCustomCrossOver. */
#ifndef CLOSUREX_MUTATOR_HARNESS_H
#define CLOSUREX_MUTATOR_HARNESS_H

#include "afl-plugin/mutator/harness-process.h"
#include "afl-plugin/mutator/messages.h"

/* Starts zeroed. */
struct harness {
  struct harness_process process;
  bool was_sought, exists, has_failed;
  uint32_t abilities;
  int64_t start_cost, resumes; /* in microseconds */
  unsigned depth;              /* of the mutations that `result` has had */
  struct buffer given, result;
};

/* The next mutation starts from the queue entry again. */
static inline void harness_begin_visit(struct harness *harness) { harness->depth = 0; }
/* Leaves a new input in harness->result. False if the caller has to make this one: the harness has
 * no such function, or it has failed. `mutation` gives LLVMFuzzerMutate its tokens and chance. */
bool harness_mutate(struct harness *harness, struct mutation *mutation, struct span entry,
                    struct span other, size_t most);
void harness_free(struct harness *harness);

#endif
