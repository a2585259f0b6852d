// What one run writes to one stream: a digest of all of it, and its beginning as text.
#ifndef CLOSUREX_CLI_VERIFY_CAPTURE_H
#define CLOSUREX_CLI_VERIFY_CAPTURE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { STDOUT, STDERR, STREAMS };
enum { CAPTURE_HEAD = 1 << 20 };

struct bytes {
  char *data;
  size_t size;
};

struct output_digest {
  uint64_t whole;
  uint64_t after_prelude; // as `whole` if the output does not begin with the prelude
};

struct capture {
  int fd;               // the reading end of a pipe, not blocking; -1 once every writer has gone
  bool has_diagnostics; // standard error: the runtime and sanitizers write here too
  struct bytes prelude; // borrowed; see struct target
  struct bytes head;    // at most CAPTURE_HEAD bytes
  bool sealed;          // `head` is final, and `digest` covers all that was read
  struct output_digest digest;
};

// Returns the writing end of the pipe, for the target.
int capture_open(struct capture *capture, bool has_diagnostics, struct bytes prelude);
void capture_close(struct capture *capture);

// Reads what is waiting. It stops after a pipeful, so a writer cannot keep it busy for ever.
void capture_read(struct capture *capture);
// Ends a run's output. From diagnostics it drops the runtime's own messages, and of a sanitizer's
// report, which is full of pids and addresses, it keeps the kind of error.
struct output_digest capture_finish(struct capture *capture);
// Forgets what was read.
void capture_reset(struct capture *capture);

struct bytes copy_bytes(const void *data, size_t size);
bool bytes_start_with(struct bytes text, struct bytes prefix);

#endif
