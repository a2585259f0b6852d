// Files of `key : value` lines: fuzzer_stats and closurex_stats.
#ifndef CLOSUREX_CLI_STATS_H
#define CLOSUREX_CLI_STATS_H

#include <stdbool.h>
#include <stdint.h>

#include "afl-plugin/cli/common/alloc.h"

struct stats {
  char *path;
  struct strings keys, values;
};

// Reads the file `name` in `folder`. Returns false, with `stats` empty, if there is none, and fails
// with a message if it cannot be read. Lines without a colon are ignored.
bool stats_read(const char *folder, const char *name, struct stats *stats);
void stats_free(struct stats *stats);

bool stats_has(const struct stats *stats, const char *key);
// A missing key gives "" or 0. A value that should be a number and is not fails with a message.
const char *stats_text(const struct stats *stats, const char *key);
uint64_t stats_count(const struct stats *stats, const char *key);
double stats_decimal(const struct stats *stats, const char *key);

// Fails with a message that names the file, what is wrong in it, and the cure.
__attribute__((format(printf, 2, 3))) _Noreturn void fail_damaged(const struct stats *stats,
                                                                  const char *pattern, ...);

#endif
