/* The mutator's random numbers (SplitMix64), seeded by afl-fuzz so that `-s` repeats a campaign. */
#ifndef CLOSUREX_MUTATOR_RANDOM_H
#define CLOSUREX_MUTATOR_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct random {
  uint64_t state;
};

/* Returns 0 if `limit` is 0. */
static inline size_t random_below(struct random *random, size_t limit) {
  uint64_t bits = random->state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return limit ? (bits ^ bits >> 31) % limit : 0;
}

/* From `first` up to, but without, `end`. */
static inline size_t random_between(struct random *random, size_t first, size_t end) {
  return first + random_below(random, end - first);
}

static inline bool one_in(struct random *random, size_t odds) {
  return random_below(random, odds) == 0;
}

#endif
