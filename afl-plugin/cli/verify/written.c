// The files that one run wrote, reduced to digests, and how those of two runs differ.
#include "afl-plugin/cli/verify/written.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "afl-plugin/cli/verify/hash.h"

enum {
  DIGESTED_BYTES = 64 << 20, // beyond these, only the size counts
  LOG_GROWTHS = 16,          // a large file that has grown so often in a row is not read again
  LARGE_BYTES = 64 << 10,
};

static int open_written(const struct known_file *file) {
  return open(file->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static uint64_t digest(int fd, off_t start, off_t end, off_t most) {
  static char chunk[1 << 16];
  off_t size = end - start;
  uint64_t hash = hash_more(HASH_START, &size, sizeof size);
  ssize_t got = 0;
  for (off_t done = 0; done < most && (got = pread(fd, chunk, sizeof chunk, start + done)) > 0;
       done += got)
    hash = hash_more(hash, chunk, (size_t)got);
  return hash;
}

static struct written_file examine_file(struct known_file *file) {
  off_t size = file->status.st_size;
  struct written_file written = {
      .file = file, .mode = file->status.st_mode, .start = file->growths ? file->size_before : 0};
  bool is_long_log = file->growths >= LOG_GROWTHS && written.start > LARGE_BYTES;
  int fd = open_written(file);
  written.whole = digest(fd, 0, size, is_long_log ? 0 : DIGESTED_BYTES);
  written.added = written.start ? digest(fd, written.start, size, DIGESTED_BYTES) : written.whole;
  if (fd >= 0) close(fd);
  file->is_written = true;
  return written;
}

static int by_path(const void *left, const void *right) {
  return strcmp(((const struct written_file *)left)->file->path,
                ((const struct written_file *)right)->file->path);
}

struct written written_collect(struct watch *watch, struct strings *owner) {
  struct known_file *first = watch_collect(watch);
  size_t count = 0;
  for (struct known_file *file = first; file; file = file->next_pending) count++;
  if (!count) return (struct written){0};
  struct written written = {allocate(count, sizeof *written.items), 0};
  strings_add(owner, (char *)written.items);
  for (struct known_file *file = first; file; file = file->next_pending)
    if (!file->is_set_up) written.items[written.count++] = examine_file(file);
  qsort(written.items, written.count, sizeof *written.items, by_path);
  return written;
}

static const struct written_file *take_first(struct written *list) {
  list->count--;
  return list->items++;
}

// Takes the next file off both lists. Returns NULL at their end.
static struct known_file *take_pair(struct written *expected, struct written *got,
                                    struct file_pair *pair) {
  if (!expected->count && !got->count) return NULL;
  int order = !got->count ? -1 : !expected->count ? 1 : by_path(expected->items, got->items);
  struct known_file *file = (order <= 0 ? expected : got)->items->file;
  pair->expected = order <= 0 ? take_first(expected) : NULL;
  pair->got = order >= 0 ? take_first(got) : NULL;
  return file;
}

static bool is_same(struct file_pair pair, bool as_log) {
  if (!pair.expected || !pair.got || pair.expected->mode != pair.got->mode) return false;
  return pair.expected->whole == pair.got->whole ||
         (as_log && pair.expected->added == pair.got->added);
}

bool written_differ(struct written expected, struct written got, struct file_pair *pair) {
  for (const struct known_file *file = NULL; (file = take_pair(&expected, &got, pair));)
    if (!is_same(*pair, file->is_log)) return true;
  return false;
}

// Only the fork server can make a file a log: in place, a buffer that is never emptied looks alike.
void written_learn(struct written first, struct written second) {
  struct file_pair pair;
  for (struct known_file *file = NULL; (file = take_pair(&first, &second, &pair));) {
    if (is_same(pair, false)) continue;
    if (is_same(pair, true))
      file->is_log = true;
    else
      file->is_unstable = true;
  }
}

struct bytes written_head(const struct written_file *written) {
  off_t start = written->file->is_log ? written->start : 0;
  off_t size = written->file->status.st_size - start;
  if (size > CAPTURE_HEAD) size = CAPTURE_HEAD;
  struct bytes head = {allocate((size_t)size + 1, 1), 0};
  int fd = open_written(written->file);
  ssize_t got = pread(fd, head.data, (size_t)size, start);
  if (got > 0) head.size = (size_t)got;
  if (fd >= 0) close(fd);
  return head;
}
