// What one run writes to one stream. It comes through a pipe, so endless output fills no disk.
#include "afl-plugin/cli/verify/capture.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/common/alloc.h"
#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/verify/hash.h"
#include "afl-plugin/common/connect.h"

enum { PIPE_BYTES = 1 << 20, CHUNK = 1 << 16 };

struct bytes copy_bytes(const void *data, size_t size) {
  struct bytes copy = {allocate(size + 1, 1), size};
  memcpy(copy.data, data, size);
  return copy;
}

bool bytes_start_with(struct bytes text, struct bytes prefix) {
  return prefix.size == 0 ||
         (text.size >= prefix.size && memcmp(text.data, prefix.data, prefix.size) == 0);
}

int capture_open(struct capture *capture, bool has_diagnostics, struct bytes prelude) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) fail("cannot make a pipe: %s", strerror(errno));
  fcntl(ends[0], F_SETFL, O_NONBLOCK);
  fcntl(ends[0], F_SETPIPE_SZ, PIPE_BYTES); // a smaller pipe is only slower
  *capture = (struct capture){.fd = ends[0],
                              .has_diagnostics = has_diagnostics,
                              .prelude = prelude,
                              .head = {reallocate(NULL, CAPTURE_HEAD + 1, 1), 0}};
  return ends[1];
}

void capture_close(struct capture *capture) {
  if (capture->fd >= 0) close(capture->fd);
  free(capture->head.data);
}

void capture_reset(struct capture *capture) {
  capture->head.size = 0;
  capture->sealed = false;
}

// Sanitizers open a report with `==PID==`.
static bool opens_report(const char *line) {
  if (!starts_with(line, "==")) return false;
  size_t digits = strspn(line + 2, "0123456789");
  return digits && (starts_with(line + 2 + digits, "==ERROR: ") ||
                    starts_with(line + 2 + digits, "==WARNING: "));
}

// The length of `SUMMARY: AddressSanitizer: heap-buffer-overflow`, which a location follows.
static size_t summary_length(const char *line) {
  size_t length = 0;
  for (int words = 0; words < 3; words++) {
    length += strspn(line + length, " ");
    length += strcspn(line + length, " \n");
  }
  return length;
}

static void drop_diagnostics(struct bytes *text) {
  char *kept = text->data;
  char *end = text->data + text->size;
  bool in_report = false;
  *end = '\0';
  for (char *line = text->data, *next = NULL; line < end; line = next) {
    char *newline = memchr(line, '\n', (size_t)(end - line));
    next = newline ? newline + 1 : end;
    size_t length = (size_t)(next - line);
    in_report = in_report || opens_report(line);
    if (in_report) length = starts_with(line, "SUMMARY: ") ? summary_length(line) : 0;
    if (starts_with(line, "closurex: ")) length = 0;
    memmove(kept, line, length);
    kept += length;
  }
  text->size = (size_t)(kept - text->data);
}

static void drop_daemons_start_up(struct bytes *text) {
  size_t length = strlen(CONNECT_RUN_MARK);
  for (char *mark = NULL; (mark = memmem(text->data, text->size, CONNECT_RUN_MARK, length));) {
    text->size -= (size_t)(mark - text->data) + length;
    memmove(text->data, mark + length, text->size);
  }
}

static void seal(struct capture *capture) {
  struct bytes *head = &capture->head;
  drop_daemons_start_up(head);
  if (capture->has_diagnostics) drop_diagnostics(head);
  size_t skip = bytes_start_with(*head, capture->prelude) ? capture->prelude.size : 0;
  uint64_t whole = hash_more(HASH_START, head->data, head->size);
  capture->digest.whole = whole;
  capture->digest.after_prelude =
      skip ? hash_more(HASH_START, head->data + skip, head->size - skip) : whole;
  capture->sealed = true;
}

static void digest_more(struct output_digest *digest, const char *data, size_t size) {
  bool alike = digest->whole == digest->after_prelude;
  digest->whole = hash_more(digest->whole, data, size);
  digest->after_prelude = alike ? digest->whole : hash_more(digest->after_prelude, data, size);
}

static ssize_t read_once(struct capture *capture) {
  static char chunk[CHUNK];
  struct bytes *head = &capture->head;
  if (capture->sealed) {
    ssize_t got = read(capture->fd, chunk, sizeof chunk);
    if (got > 0) digest_more(&capture->digest, chunk, (size_t)got);
    return got;
  }
  ssize_t got = read(capture->fd, head->data + head->size, CAPTURE_HEAD - head->size);
  if (got > 0) head->size += (size_t)got;
  if (head->size == CAPTURE_HEAD) seal(capture);
  return got;
}

void capture_read(struct capture *capture) {
  for (ssize_t total = 0; capture->fd >= 0 && total < PIPE_BYTES;) {
    ssize_t got = read_once(capture);
    if (got < 0) return;
    if (got == 0) {
      close(capture->fd);
      capture->fd = -1;
    }
    total += got;
  }
}

struct output_digest capture_finish(struct capture *capture) {
  capture_read(capture);
  if (!capture->sealed) seal(capture);
  return capture->digest;
}
