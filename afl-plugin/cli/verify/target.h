// The program under test, and starting it in the surroundings that afl-fuzz would give it.
#ifndef CLOSUREX_CLI_VERIFY_TARGET_H
#define CLOSUREX_CLI_VERIFY_TARGET_H

#include <stdbool.h>
#include <sys/types.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/verify/capture.h"
#include "afl-plugin/cli/verify/watch.h"

struct binary {
  char *path;
  bool persistent, deferred; // it holds AFL++'s marker for __AFL_LOOP; for __AFL_INIT
};

// Of the address space, on the two sides that run the ClosureX build. The reference's stays random:
// its addresses are others in any case, and so output that shows them counts as unstable.
enum layout {
  LAYOUT_INHERITED,
  LAYOUT_FIXED,     // by us
  LAYOUT_UNFIXABLE, // the machine refused
};

// Every server gets the same arguments, input path and working folder, since output may show them.
// So only one server runs at a time.
struct target {
  struct binary closurex, reference; // reference.path is NULL without --reference
  struct strings arguments;          // argv, with @@ filled in
  char *out_dir;                     // temporary; stands for afl-fuzz's output folder
  char *input_path;
  bool reads_stdin;
  size_t map_capacity; // grows if the target asks for more
  int timeout_ms;
  enum layout layout;
  // What a persistent harness prints before its loop. Each new child of the fork server prints it
  // again, whereas runs from a snapshot start after it.
  struct bytes prelude[STREAMS];
  struct bytes *warm_up; // the inputs that each child of the fork server runs first
  size_t warm_ups;
  struct watch watch; // of the files that it writes
  bool is_heard;      // new servers report the files that they open; not for runs in place
};

enum side {
  IN_PLACE,  // the ClosureX build, as in a campaign
  FORKED,    // the same binary with CLOSUREX_MODE=fork
  REFERENCE, // the plain build
};

// What a new server inherits. `input` is -1 for the null device.
struct channels {
  int control, status, input, output[STREAMS];
  int opens;               // a socket for opens_start(), or -1
  int map_id, testcase_id; // System V shared memory
};

// Finds the program `name`, or fails with a message.
struct binary binary_examine(const char *name);
const struct binary *target_binary(const struct target *target, enum side side);

// Fills in `arguments`, `out_dir`, `input_path`, `reads_stdin` and `map_capacity`. `file` and
// `extension` are afl-fuzz's -f and -e, or NULL. Both paths are removed at exit.
void target_prepare(struct target *target, char **command, const char *file, const char *extension);

void target_free(struct target *target);

// Switches ASLR off for later servers. Returns false if that changes nothing, or is not allowed.
bool target_fix_layout(struct target *target);

// Starts a server as the leader of a new session.
pid_t target_spawn(const struct target *target, enum side side, const struct channels *channels);

// Whether CLOSUREX_CONNECT is set.
bool target_is_daemon(void);

#endif
