/* `closurex verify` compares the files that runs write, which are gone when it hears of a run's
 * end. So it names a file, to which each is added as "MODE SIZE PATH", a NUL, and its contents. */
#include "libclosurex/rollback/notes.h"

static void show(long archive, const char *path) {
  char heading[PATH_MAX + 48];
  struct stat file = {0};
  if (cx_sys(newfstatat, AT_FDCWD, path, &file, AT_SYMLINK_NOFOLLOW) < 0 ||
      !S_ISREG(file.st_mode) || cx_is_below(path, cx_rollback()->root))
    return;
  long fd = cx_open(path, O_RDONLY), end = cx_sys(lseek, archive, 0, SEEK_END);
  uint64_t size = fd < 0 ? 0 : CX_MIN((uint64_t)file.st_size, 64 * CX_MIB);
  cx_format(heading, "%d %lu %s", (int)file.st_mode, size, path);
  if (cx_write_at(archive, heading, cx_length(heading) + 1, end) < 0 ||
      cx_copy_range(archive, end + cx_length(heading) + 1, fd, 0, size) < 0)
    cx_sys(ftruncate, archive, end);
  cx_sys(close, fd);
}

void cx_show_written(void) {
  const struct cx_journal *journal = &cx_rollback()->journal;
  struct cx_entry entry;
  long archive = cx_open(cx_rollback()->settings.shown, O_WRONLY);
  for (uint64_t end = journal->ledger->top;
       archive >= 0 && end > CX_LEDGER_SIZE && cx_journal_read(journal, end, &entry) == 0;
       end = entry.head.start) {
    bool has_two_names = entry.head.type == CX_RENAMED || entry.head.type == CX_EXCHANGED;
    show(archive, entry.path);
    if (has_two_names) show(archive, entry.other);
  }
  cx_sys(close, archive);
}
