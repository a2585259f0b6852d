/* How libclosurex-mutator.so, in afl-fuzz, talks to a harness's own libFuzzer mutator.
 *
 * It starts the target once more, with MUTATOR_VARIABLE set and a stream socket at MUTATOR_FD. That
 * process sets up as usual and then only mutates, so a crash in the mutator costs nothing else. */
#ifndef AFL_PLUGIN_COMMON_OWN_MUTATOR_H
#define AFL_PLUGIN_COMMON_OWN_MUTATOR_H

#include <stdint.h>

#define MUTATOR_VARIABLE "__CLOSUREX_MUTATING"
/* In closurex_replay, if the harness has a mutator. */
#define MUTATOR_RECORD "mutator"

enum { MUTATOR_FD = 197, MUTATOR_CAPACITY = 1 << 20 };

enum mutator_kind {
  MUTATOR_HELLO,      /* from the harness; `seed` has a bit for each of the next two that it has */
  MUTATOR_MUTATE,     /* to it, for LLVMFuzzerCustomMutator */
  MUTATOR_CROSS_OVER, /* to it, for LLVMFuzzerCustomCrossOver */
  MUTATOR_BUILT_IN,   /* from it, meanwhile: it has called LLVMFuzzerMutate */
  MUTATOR_RESULT,     /* answers the latest of those three */
};

/* Followed by `size` bytes, and then `other_size`. No size is above MUTATOR_CAPACITY. */
struct mutator_message {
  uint32_t kind, seed, size, other_size;
  uint32_t most; /* the result's size */
};

#endif
