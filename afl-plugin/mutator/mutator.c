/* The entry points that afl-fuzz calls in a custom mutator. Each run keeps an entry's first
 * messages byte for byte and mutates the rest. The target notices the shared prefix by itself, so
 * there is no channel to it, and every input is whole. A harness's own mutator comes first. */
#include "afl-plugin/mutator/harness.h"
#include "afl-plugin/mutator/policy.h"
#include "afl-plugin/mutator/trim.h"

#define ENTRY_POINT __attribute__((visibility("default")))

enum { CUT_OFF_ODDS = 64 };

struct mutator {
  struct closurex_framing framing;
  struct policy policy;
  struct mutation mutation;
  struct harness harness;
  struct trim trim;
  size_t entry_number;
  struct buffer entry, output;
  struct sequence entry_messages;
};

ENTRY_POINT struct mutator *afl_custom_init(void *afl, unsigned seed) {
  (void)afl;
  struct mutator *mutator = calloc(1, sizeof *mutator);
  if (!mutator) closurex_give_up("the mutator ran out of memory", 71);
  if (!closurex_parse_framing(&mutator->framing, getenv("CLOSUREX_MESSAGES")))
    closurex_give_up(CLOSUREX_FRAMING_HELP, 78);
  if (!policy_choose(&mutator->policy, getenv("CLOSUREX_POLICY")))
    closurex_give_up(POLICY_HELP, 78);
  mutator->mutation.random.state = seed;
  mutator->mutation.whole = &mutator->entry_messages;
  dictionary_load(&mutator->mutation.dictionary);
  return mutator;
}

/* Entries are named `id:NUMBER,...`, or `id_NUMBER` where AFL++ was built for simple names. */
ENTRY_POINT uint8_t afl_custom_queue_get(struct mutator *mutator, const char *path) {
  const char *name = basename(path);
  bool numbered = strncmp(name, "id", 2) == 0 && name[2];
  mutator->entry_number = numbered ? strtoul(name + 3, NULL, 10) % (1U << 22) : 0;
  return 1;
}

/* afl-fuzz asks this once a visit, after trimming, so the visit begins here. */
ENTRY_POINT uint32_t afl_custom_fuzz_count(struct mutator *mutator, const uint8_t *input,
                                           size_t size) {
  buffer_set(&mutator->entry, (struct span){input, size});
  sequence_split(&mutator->entry_messages, &mutator->framing, buffer_span(&mutator->entry));
  policy_begin_visit(&mutator->policy, mutator->entry_number, mutator->entry_messages.count,
                     &mutator->mutation.random);
  harness_begin_visit(&mutator->harness);
  return VISIT_RUNS;
}

/* `input` is the entry that the visit began with, which is already split. */
ENTRY_POINT size_t afl_custom_fuzz(struct mutator *mutator, const uint8_t *input, size_t size,
                                   uint8_t **output, const uint8_t *other, size_t other_size,
                                   size_t max_size) {
  (void)input, (void)size;
  const struct closurex_framing *framing = &mutator->framing;
  struct mutation *mutation = &mutator->mutation;
  struct buffer *out = &mutator->output;
  struct span entry = buffer_span(&mutator->entry);
  struct span second = {other, other ? other_size : 0};
  if (harness_mutate(&mutator->harness, mutation, entry, second, max_size)) {
    *output = mutator->harness.result.bytes;
    return mutator->harness.result.size;
  }
  size_t boundary = policy_next_boundary(&mutator->policy);
  size_t held = sequence_offset(&mutator->entry_messages, framing, entry, boundary);

  sequence_split(&mutation->suffix, framing, (struct span){entry.bytes + held, entry.size - held});
  sequence_split(&mutation->other, framing, second);
  mutate_messages(mutation);
  buffer_set(out, (struct span){entry.bytes, held});
  sequence_join(&mutation->suffix, framing, out);
  if (one_in(&mutation->random, CUT_OFF_ODDS))
    out->size = random_between(&mutation->random, held, out->size);

  *output = out->bytes;
  return out->size < max_size ? out->size : max_size;
}

/* Returns 0 for "the file was not changed". */
ENTRY_POINT uint8_t afl_custom_queue_new_entry(struct mutator *mutator, const char *path,
                                               const char *parent) {
  (void)path, (void)parent;
  policy_note_find(&mutator->policy);
  return 0;
}

ENTRY_POINT int32_t afl_custom_init_trim(struct mutator *mutator, const uint8_t *input,
                                         size_t size) {
  return (int32_t)trim_begin(&mutator->trim, &mutator->framing, (struct span){input, size});
}

ENTRY_POINT size_t afl_custom_trim(struct mutator *mutator, uint8_t **output) {
  struct buffer *tried = trim_propose(&mutator->trim, &mutator->framing);
  *output = tried->bytes;
  return tried->size;
}

ENTRY_POINT int32_t afl_custom_post_trim(struct mutator *mutator, uint8_t same_coverage) {
  return (int32_t)trim_settle(&mutator->trim, same_coverage);
}

ENTRY_POINT void afl_custom_deinit(struct mutator *mutator) {
  mutation_free(&mutator->mutation);
  harness_free(&mutator->harness);
  trim_free(&mutator->trim);
  free(mutator->policy.steps_back);
  free(mutator->entry_messages.messages);
  free(mutator->entry.bytes);
  free(mutator->output.bytes);
  free(mutator);
}
