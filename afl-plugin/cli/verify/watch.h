// The files that the target is known to write, and which of them have been written of late.
// Only known files count, so other programs may work in the same folders.
#ifndef CLOSUREX_CLI_VERIFY_WATCH_H
#define CLOSUREX_CLI_VERIFY_WATCH_H

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "afl-plugin/cli/common/alloc.h"

struct known_file {
  char *path;
  const char *name;   // `path`, from the working folder if it lies below that
  struct stat status; // after its last change; zero while it is missing
  off_t size_before;  // that change
  unsigned growths;   // changes in a row that made it larger
  unsigned opens;     // times that it was heard of
  bool is_pending;
  struct known_file *next, *next_in_folder, *next_pending;

  // What comparing has shown.
  bool is_written;  // by some run, and there at its end
  bool is_log;      // runs add to it under the fork server
  bool is_unstable; // the fork server disagrees with itself about it
  bool is_set_up;   // a harness writes it before its loop, which runs in place do not repeat
};

// Starts as {0}, in which state it watches nothing.
struct watch {
  struct strings ignored; // patterns for fnmatch()
  char *here, *input_path, *out_dir;
  char *shown; // with CLOSUREX_FILES=rollback, where the runtime copies what a run has written
  int inotify;
  void *files_by_path, *folders_by_path, *folders_by_id; // for tsearch()
  struct known_file *files, *pending;
  struct watched_folder *lost; // those that were removed or moved
};

static inline bool rolls_files_back(void) {
  const char *setting = getenv("CLOSUREX_FILES");
  return setting && strcmp(setting, "rollback") == 0;
}

// The input, and the runtime's files in `out_dir`, are never watched.
void watch_start(struct watch *watch, const char *out_dir, const char *input_path);
void watch_free(struct watch *watch);

// Call it before the file is written. `watch` is a struct watch.
void watch_add(void *watch, const char *path);

// The regular files that were written since the last call, linked by `next_pending`.
struct known_file *watch_collect(struct watch *watch);

#endif
