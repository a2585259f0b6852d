/* Coverage. Start-up reaches few edges, so they are kept as a list of words. */
#include "afl-plugin/runtime/afl/afl.h"

struct coverage {
  uint64_t *map;
  size_t words, count;
  struct counted {
    size_t word;
    uint64_t value;
  } * saved;
};

bool coverage_prepare(void) {
  struct coverage *self = afl()->coverage = cx_allocate(sizeof *self, false);
  if (!self) return false;
  /* A -w server runs between a run and the look at its coverage, and must leave the map alone. */
  if (afl()->fuzzer.role == SERVER_SANITIZER) {
    self->map = (uint64_t *)__afl_area_ptr;
    return true;
  }
  /* While a program has coverage switched off, the pointer leads to a private stand-in. */
  uint8_t *current = __afl_area_ptr;
  __afl_coverage_on();
  *self = (struct coverage){.map = (uint64_t *)__afl_area_ptr, .words = (__afl_map_size + 7) / 8};
  if (__afl_area_ptr != current) __afl_coverage_off();
  return true;
}

void *coverage_map(void) { return afl()->coverage->map; }

void *coverage_comparisons(void) { return __afl_cmp_map; }

void coverage_clear(void) { cx_zero(coverage_map(), afl()->coverage->words * sizeof(uint64_t)); }

bool coverage_save(void) {
  struct coverage *self = afl()->coverage;
  size_t count = 0;
  for (size_t word = 0; word < self->words; word++) count += self->map[word] != 0;
  self->saved = cx_allocate(count * sizeof *self->saved, false);
  for (size_t word = 0; self->saved && word < self->words && self->count < count; word++)
    if (self->map[word]) self->saved[self->count++] = (struct counted){word, self->map[word]};
  return self->saved;
}

void coverage_replay(void) {
  const struct coverage *self = afl()->coverage;
  for (size_t i = 0; i < self->count; i++) self->map[self->saved[i].word] = self->saved[i].value;
}

void coverage_populate(void) {
  cx_sys(madvise, coverage_map(), afl()->coverage->words * sizeof(uint64_t), CX_POPULATE_WRITE);
}
