// What a run gave, reduced to digests, and how two runs differ.
#ifndef CLOSUREX_CLI_VERIFY_RESULT_H
#define CLOSUREX_CLI_VERIFY_RESULT_H

#include "afl-plugin/cli/verify/capture.h"
#include "afl-plugin/cli/verify/written.h"

// What is compared. A set of them is an unsigned with the bits 1 << aspect.
enum aspect { OUTCOME, OUTPUT, ERRORS, COVERAGE, FILES, ASPECTS };
#define ASPECT(aspect) (1U << (aspect))
#define ALL_ASPECTS (ASPECT(ASPECTS) - 1)

extern const char *const aspect_names[ASPECTS];

// In place of a wait status. A run is not made when the time budget is spent.
enum { TIMED_OUT = -1, NOT_MADE = -2 };

struct result {
  int status; // from server_run()
  int64_t duration_ms;
  struct output_digest output[STREAMS];
  uint64_t hit_counts, edges; // digests of the coverage map, and of where it is not zero
  bool lacks_coverage;        // the run that should have given it timed out
  struct written files;       // borrowed from the session
};

// The bytes behind a result, kept only to describe a difference.
struct evidence {
  int status;
  struct bytes output[STREAMS], map;
  struct written files;
  struct bytes *file_heads; // one for each of `files`
};

// `exit 3`, `signal SIGSEGV` or `timeout`, as a new string.
char *describe_outcome(int status);

void digest_coverage(const uint8_t *map, size_t size, struct result *result);

// The set of aspects in which `got` is not what was `expected`; none if it was not made.
unsigned compare_results(const struct result *expected, const struct result *got);

void evidence_free(struct evidence *evidence);

#endif
