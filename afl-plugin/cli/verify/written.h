// The files that one run wrote, reduced to digests, and how those of two runs differ.
#ifndef CLOSUREX_CLI_VERIFY_WRITTEN_H
#define CLOSUREX_CLI_VERIFY_WRITTEN_H

#include "afl-plugin/cli/verify/capture.h"
#include "afl-plugin/cli/verify/watch.h"

struct written_file {
  struct known_file *file;
  mode_t mode;
  off_t start;           // the size that it had, if the run made it larger; else 0
  uint64_t whole, added; // digests of all of it, and of what follows `start`
};

// Sorted by path.
struct written {
  struct written_file *items;
  size_t count;
};

// One file in two runs. A run that did not write it has NULL.
struct file_pair {
  const struct written_file *expected, *got;
};

// What was written since the last call. The memory is added to `owner`.
struct written written_collect(struct watch *watch, struct strings *owner);

// Finds the first file that differs. Returns false if there is none.
bool written_differ(struct written expected, struct written got, struct file_pair *pair);
// Takes two runs of one input under the fork server, and notes which files are logs or unstable.
void written_learn(struct written first, struct written second);

// The beginning of what is compared of a file, as it is now.
struct bytes written_head(const struct written_file *written);

#endif
