/* Reads and writes the journal's log. Copies lie in the log itself, whose blocks the next run uses
 * again: that is several times quicker than making a file for each. */
#include <sys/uio.h>

#include "libclosurex/rollback/journal.h"

enum { CHUNK = 16384 };

long cx_write_at(long fd, const void *data, size_t size, uint64_t offset) {
  for (size_t done = 0; done < size;) {
    long count = cx_sys(pwrite64, fd, (const char *)data + done, size - done, offset + done);
    if (count <= 0) return count ? count : -ENOSPC;
    done += count;
  }
  return 0;
}

long cx_copy_range(long to, uint64_t to_offset, long from, uint64_t from_offset, uint64_t size) {
  char chunk[CHUNK];
  for (uint64_t done = 0; done < size;) {
    long count =
        cx_sys(pread64, from, chunk, CX_MIN(size - done, sizeof chunk), from_offset + done);
    if (count <= 0) return count ? count : -EIO;
    long result = cx_write_at(to, chunk, count, to_offset + done);
    if (result < 0) return result;
    done += count;
  }
  return 0;
}

/* Writing past the process's own limit would end it. */
long cx_journal_has_room(const struct cx_journal *journal, uint64_t size) {
  uint64_t end = journal->ledger->top + size + sizeof(struct cx_entry);
  return size <= CX_JOURNAL_MOST_BYTES && end <= CX_JOURNAL_MOST_BYTES + CX_MIB &&
                 journal->ledger->count < CX_JOURNAL_MOST_ENTRIES && end <= cx_limit(RLIMIT_FSIZE)
             ? 0
             : -EFBIG;
}

long cx_journal_add(struct cx_journal *journal, struct cx_entry *entry, long source) {
  struct cx_ledger *ledger = journal->ledger;
  struct cx_entry_head *head = &entry->head;
  head->start = ledger->top;
  head->path_size = cx_length(entry->path) + 1;
  head->other_size = cx_length(entry->other) + 1;
  long result = cx_journal_has_room(journal, head->size);
  if (result == 0 && source >= 0)
    result = cx_copy_range(journal->log, head->start, source, 0, head->size);
  if (result < 0) return result;
  struct iovec parts[] = {
      {entry->path, head->path_size}, {entry->other, head->other_size}, {head, sizeof *head}};
  long size = (long)(head->path_size + head->other_size + sizeof *head);
  result = cx_sys(pwritev, journal->log, parts, CX_COUNT(parts), head->start + head->size);
  if (result != size) return result < 0 ? result : -ENOSPC;
  ledger->count++;
  ledger->top = head->start + head->size + size;
  return 0;
}

long cx_journal_read(const struct cx_journal *journal, uint64_t end, struct cx_entry *entry) {
  struct cx_entry_head *head = &entry->head;
  entry->path[0] = entry->other[0] = '\0';
  if (cx_sys(pread64, journal->log, head, sizeof *head, end - sizeof *head) != sizeof *head ||
      head->type > CX_HELD || head->path_size - 1 >= PATH_MAX || head->other_size - 1 >= PATH_MAX ||
      head->start < CX_LEDGER_SIZE || head->start > end || head->size > end)
    return -EIO;
  struct iovec parts[] = {{entry->path, head->path_size}, {entry->other, head->other_size}};
  long size = head->path_size + head->other_size;
  if (head->start + head->size + size + sizeof *head != end ||
      cx_sys(preadv, journal->log, parts, CX_COUNT(parts), head->start + head->size) != size)
    return -EIO;
  entry->path[head->path_size - 1] = entry->other[head->other_size - 1] = '\0';
  return 0;
}
