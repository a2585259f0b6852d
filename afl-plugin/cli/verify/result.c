// What a run gave, reduced to digests, and how two runs differ.
#include "afl-plugin/cli/verify/result.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/verify/hash.h"

const char *const aspect_names[ASPECTS] = {"outcome", "stdout", "stderr", "coverage", "files"};

char *describe_outcome(int status) {
  if (status == TIMED_OUT) return copy_string("timeout");
  if (!WIFSIGNALED(status)) return format("exit %d", WEXITSTATUS(status));
  const char *name = sigabbrev_np(WTERMSIG(status));
  return name ? format("signal SIG%s", name) : format("signal %d", WTERMSIG(status));
}

void digest_coverage(const uint8_t *map, size_t size, struct result *result) {
  static const uint8_t untouched[64];
  result->hit_counts = result->edges = HASH_START;
  for (size_t start = 0; start < size; start += sizeof untouched) {
    size_t end = start + sizeof untouched < size ? start + sizeof untouched : size;
    if (memcmp(map + start, untouched, end - start) == 0) continue;
    for (uint32_t edge = (uint32_t)start; edge < end; edge++) {
      if (!map[edge]) continue;
      result->edges = hash_more(result->edges, &edge, sizeof edge);
      result->hit_counts = hash_more(result->hit_counts, map + edge, 1);
    }
  }
}

static bool same_output(struct output_digest expected, struct output_digest got) {
  return got.whole == expected.whole || got.whole == expected.after_prelude;
}

// How deep a recursion gets before the stack overflows depends on where the stack began.
static bool same_coverage(const struct result *expected, const struct result *got) {
  if (expected->lacks_coverage || got->lacks_coverage) return true;
  bool may_be_overflow = expected->status == SIGSEGV && got->status == SIGSEGV;
  return expected->edges == got->edges &&
         (may_be_overflow || expected->hit_counts == got->hit_counts);
}

unsigned compare_results(const struct result *expected, const struct result *got) {
  if (got->status == NOT_MADE) return 0;
  unsigned aspects = expected->status == got->status ? 0 : ASPECT(OUTCOME);
  // A run that was killed stopped at no particular point.
  if (expected->status == TIMED_OUT || got->status == TIMED_OUT) return aspects;
  if (!same_output(expected->output[STDOUT], got->output[STDOUT])) aspects |= ASPECT(OUTPUT);
  if (!same_output(expected->output[STDERR], got->output[STDERR])) aspects |= ASPECT(ERRORS);
  if (!same_coverage(expected, got)) aspects |= ASPECT(COVERAGE);
  if (written_differ(expected->files, got->files, &(struct file_pair){0})) aspects |= ASPECT(FILES);
  return aspects;
}

void evidence_free(struct evidence *evidence) {
  for (int stream = 0; stream < STREAMS; stream++) free(evidence->output[stream].data);
  for (size_t i = 0; i < evidence->files.count; i++) free(evidence->file_heads[i].data);
  free(evidence->file_heads);
  free(evidence->map.data);
  *evidence = (struct evidence){0};
}
