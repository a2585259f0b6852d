// What the host and a virtual machine say to each other over its one serial port. Each message is a
// series of parts, and a part is a length and that many bytes.
//
//   Guest, once it has booted: an empty part.
//   Host: a job as JSON (see job.h); its standard input; its input file.
//   Host, only to a job with a lifeline, and at most once: one bare byte, which asks it to end.
//   Guest: the job's exit status, as one byte; its standard output; its standard error; its answer.
//
// The host does not trust the guest, so it bounds each part in size and time.
#ifndef CLOSUREX_TRIAGE_VM_CHANNEL_H
#define CLOSUREX_TRIAGE_VM_CHANNEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NO_FILE = -1 };
#define NO_DEADLINE INT64_MAX

struct channel {
  int fd;           // it does not block
  int64_t deadline; // as now_ms() counts
};

// All return false if the other side is gone, late or out of bounds, or if a signal was handled.
bool send_bytes(const struct channel *channel, const void *data, size_t size);
// Sends the last `most` bytes of `file`, which may be NO_FILE.
bool send_file(const struct channel *channel, int file, size_t most);
// Writes a part of up to `most` bytes to `file`, and rewinds that.
bool receive_file(const struct channel *channel, int file, size_t most);

// An empty file in memory. Fails with a message.
int memory_file(void);

#endif
