/* Undoes the journal's entries. It writes only what differs, and in place, so that descriptors,
 * mappings and other names of a file see the old contents too. */
#include <linux/fs.h>
#include <linux/openat2.h>

#include "libclosurex/rollback/journal.h"

enum {
  CHUNK = 16384,
  LAST_BREATH_MICROS = 60000, /* how long a campaign may have lived after its last sign of life */
  WRITER_NAPS = 100,
  NAP_MICROS = 5000,
};

/* An entry's name, and what is there now. */
struct spot {
  long folder;
  const char *name;
  struct stat now; /* zero if nothing is */
};

/* A run may have put a symbolic link where a folder was, and that must lead us nowhere. */
static struct spot find(const char *path) {
  char parent[PATH_MAX];
  struct open_how how = {O_PATH | O_DIRECTORY | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  cx_parent_of(path, parent);
  struct spot spot = {.folder = cx_sys(openat2, AT_FDCWD, parent, &how, sizeof how),
                      .name = *cx_last_name(path) ? cx_last_name(path) : "."};
  if (spot.folder < 0) return spot;
  long result = cx_sys(newfstatat, spot.folder, spot.name, &spot.now, AT_SYMLINK_NOFOLLOW);
  if (result == 0 || result == -ENOENT) return spot;
  cx_sys(close, spot.folder);
  spot.folder = result;
  return spot;
}

long cx_undo_probe(void) {
  long folder = find("/").folder;
  if (folder >= 0) cx_sys(close, folder);
  return folder;
}

static bool is_gone(const struct spot *spot) {
  return spot->folder == -ENOENT || spot->folder == -ENOTDIR || spot->folder == -ELOOP;
}

static long clear(struct spot *spot) {
  if (!spot->now.st_mode) return 0;
  int flags = S_ISDIR(spot->now.st_mode) ? AT_REMOVEDIR : 0;
  spot->now = (struct stat){0};
  return cx_sys(unlinkat, spot->folder, spot->name, flags);
}

static bool same_type(const struct stat *a, const struct stat *b) {
  return (a->st_mode & S_IFMT) == (b->st_mode & S_IFMT);
}

/* ---- Contents and status ---- */

/* Only a file's owner may set these, so on another's file the time of the change stays. */
static void put_status(const struct cx_entry *entry, const char *path, int flags) {
  const struct stat *old = &entry->head.file;
  struct stat now = {0};
  int folder = cx_folder_of(&path);
  if (cx_sys(newfstatat, folder, path, &now, flags) < 0 || !same_type(&now, old)) return;
  bool has_other_owner = now.st_uid != old->st_uid || now.st_gid != old->st_gid;
  if (has_other_owner) cx_sys(fchownat, folder, path, old->st_uid, old->st_gid, flags);
  if ((has_other_owner || now.st_mode != old->st_mode) && !S_ISLNK(now.st_mode))
    cx_sys(fchmodat, folder, path, old->st_mode & ALLPERMS);
  if (!cx_same_time(now.st_mtim, old->st_mtim) || !cx_same_time(now.st_atim, old->st_atim))
    cx_sys(utimensat, folder, path, ((struct timespec[]){old->st_atim, old->st_mtim}), flags);
}

/* Returns whether the file differs from the entry's data, which it gets if `may_write`; or -errno.
 */
static long compare(const struct cx_journal *journal, const struct cx_entry_head *head, long fd,
                    bool may_write) {
  char old[CHUNK], now[CHUNK];
  struct stat info = {0};
  long result = cx_sys(fstat, fd, &info);
  bool differs = (uint64_t)info.st_size != head->size;
  if (differs && may_write) result = cx_sys(ftruncate, fd, head->size);
  for (uint64_t at = 0; result >= 0 && at < head->size && (may_write || !differs); at += CHUNK) {
    long size = (long)CX_MIN(head->size - at, (uint64_t)CHUNK);
    if (cx_sys(pread64, journal->log, old, size, head->start + at) != size) return -EIO;
    if (cx_sys(pread64, fd, now, size, at) == size && (long)cx_common(old, now, size) == size)
      continue;
    differs = true;
    if (may_write) result = cx_write_at(fd, old, size, at);
  }
  return result < 0 ? result : differs;
}

bool cx_journal_is_intact(const struct cx_journal *journal, const struct cx_entry *entry,
                          const char *path) {
  long fd = cx_open(path, O_RDONLY | O_NONBLOCK);
  bool is_same = fd >= 0 && compare(journal, &entry->head, fd, false) == 0;
  cx_sys(close, fd);
  return is_same;
}

long cx_journal_refill(const struct cx_journal *journal, const struct cx_entry *entry,
                       const char *path) {
  long result = 0;
  if (!cx_journal_is_intact(journal, entry, path)) {
    const char *name = path;
    int folder = cx_folder_of(&name);
    long fd = cx_open(path, O_RDWR | O_NONBLOCK);
    if (fd == -EACCES && cx_sys(fchmodat, folder, name, S_IRUSR | S_IWUSR) == 0)
      fd = cx_open(path, O_RDWR | O_NONBLOCK);
    result = fd < 0 ? fd : CX_MIN(compare(journal, &entry->head, fd, true), 0);
    cx_sys(close, fd);
  }
  if (result == 0) put_status(entry, path, 0);
  return result;
}

/* The data is a list of names, each with its NUL, the size of its value and the value. */
static void put_xattrs(const struct cx_journal *journal, const struct cx_entry *entry) {
  char text[CX_LARGEST_XATTR], name[XATTR_NAME_MAX + 1];
  mode_t mode = entry->head.file.st_mode;
  if (!S_ISLNK(mode)) cx_sys(fchmodat, AT_FDCWD, entry->path, mode | S_IRUSR | S_IWUSR);
  long length = cx_sys(llistxattr, entry->path, text, sizeof text);
  for (long at = 0; at < length; at += (long)cx_length(text + at) + 1)
    cx_sys(lremovexattr, entry->path, text + at);
  for (uint64_t at = entry->head.start; at < entry->head.start + entry->head.size;) {
    uint32_t size = 0;
    cx_zero(name, sizeof name);
    cx_sys(pread64, journal->log, name, sizeof name - 1, at);
    at += cx_length(name) + 1;
    cx_sys(pread64, journal->log, &size, sizeof size, at);
    at += sizeof size;
    if (size > sizeof text || cx_sys(pread64, journal->log, text, size, at) != size) return;
    cx_sys(lsetxattr, entry->path, name, text, size, 0);
    at += size;
  }
}

/* ---- Names ---- */

/* An exchange is known by the inode at its first name, so it must hear of a file's new one. */
static void pass_on_inode(const struct cx_journal *journal, const struct cx_entry *made) {
  struct cx_entry_head head;
  struct stat now = {0};
  cx_sys(newfstatat, AT_FDCWD, made->path, &now, AT_SYMLINK_NOFOLLOW);
  for (uint64_t end = made->head.start; end > CX_LEDGER_SIZE; end = head.start) {
    if (cx_sys(pread64, journal->log, &head, sizeof head, end - sizeof head) != sizeof head ||
        head.start >= end)
      return;
    if (head.type != CX_EXCHANGED || !cx_same_file(&head.file, &made->head.file)) continue;
    head.new_inode = now.st_ino;
    cx_write_at(journal->log, &head, sizeof head, end - sizeof head);
  }
}

/* A new file can have the number of a removed one, so an equal inode proves nothing here. */
static long put_copy(const struct cx_journal *journal, const struct cx_entry *entry,
                     struct spot *spot) {
  const struct stat *old = &entry->head.file;
  bool will_do = same_type(&spot->now, old) &&
                 (S_ISDIR(old->st_mode) || entry->head.type != CX_WAS_COPIED ||
                  (cx_same_file(&spot->now, old) &&
                   (S_ISREG(old->st_mode) || cx_same_time(spot->now.st_ctim, old->st_ctim))));
  if (!will_do) {
    long result = clear(spot);
    if (result == 0)
      result = S_ISDIR(old->st_mode)   ? cx_sys(mkdirat, spot->folder, spot->name, S_IRWXU)
               : S_ISLNK(old->st_mode) ? cx_sys(symlinkat, entry->other, spot->folder, spot->name)
                                       : cx_sys(mknodat, spot->folder, spot->name,
                                                (old->st_mode & S_IFMT) | 0600, old->st_rdev);
    if (result < 0) return result;
    if (journal->ledger->first_exchange) pass_on_inode(journal, entry);
  }
  if (S_ISREG(old->st_mode)) return cx_journal_refill(journal, entry, entry->path);
  put_status(entry, entry->path, AT_SYMLINK_NOFOLLOW);
  return 0;
}

static bool exists(const char *path) {
  struct stat info;
  return cx_sys(newfstatat, AT_FDCWD, path, &info, AT_SYMLINK_NOFOLLOW) != -ENOENT;
}

static long put_link(const struct cx_entry *entry, struct spot *spot) {
  if (cx_same_file(&spot->now, &entry->head.file)) return 0;
  long result = S_ISDIR(spot->now.st_mode) ? clear(spot) : 0;
  if (result == 0) result = cx_sys(renameat, AT_FDCWD, entry->other, spot->folder, spot->name);
  if (result == 0) put_status(entry, entry->path, AT_SYMLINK_NOFOLLOW);
  return result;
}

/* ---- After an unclean end ---- */

static int64_t micros_of(struct timespec time) {
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static bool is_since_the_end(const struct cx_ledger *ledger, struct timespec time) {
  int64_t micros = micros_of(time);
  for (size_t i = 0; i < CX_MIN(ledger->gap_count, (uint32_t)CX_MOST_GAPS); i++)
    if (micros > ledger->gaps[i].start + LAST_BREATH_MICROS && micros < ledger->gaps[i].end)
      return true;
  return false;
}

/* A fuzzer does not wait for the guardian, so a script's next command may come first. Undoing moves
 * the change time of a file, and of a folder both times; only an owner can turn back the other. */
static bool is_since_the_last_run(const struct cx_rest *rest, const struct stat *file) {
  int64_t changed = micros_of(file->st_ctim), written = micros_of(file->st_mtim);
  long user = cx_sys(geteuid);
  return rest->saved_at && !S_ISDIR(file->st_mode) &&
         ((changed > rest->undone_at && changed < rest->ended_at) ||
          (written > rest->saved_at && written == changed && (!user || file->st_uid == user)));
}

/* Any other change is probably the run's; but what is found is still kept, in case it was not. */
static bool is_users(const struct cx_journal *journal, const struct stat *file) {
  return is_since_the_last_run(&journal->rest, file) ||
         (journal->care == CX_UNDO_RECOVERY && (is_since_the_end(journal->ledger, file->st_ctim) ||
                                                is_since_the_end(journal->ledger, file->st_mtim)));
}

/* No lease is given on a file that is open for writing, or so mapped. */
static bool outlasts_writers(const char *path) {
  long fd = cx_open(path, O_RDONLY | O_NONBLOCK), result = 0;
  for (int i = 0; i < WRITER_NAPS; i++) {
    if ((result = cx_sys(fcntl, fd, F_SETLEASE, F_RDLCK)) != -EAGAIN) break;
    cx_sleep(NAP_MICROS);
  }
  cx_sys(close, fd);
  return result != -EAGAIN;
}

static bool saves_a_file(const struct cx_entry *entry) {
  uint32_t type = entry->head.type;
  return !S_ISDIR(entry->head.file.st_mode) && (type == CX_WAS_LINKED || type == CX_WAS_COPIED ||
                                                type == CX_HAD_CONTENTS || type == CX_HELD);
}

static bool moves_a_file(const struct cx_entry *entry) {
  return entry->head.type == CX_RENAMED || entry->head.type == CX_EXCHANGED;
}

static bool would_destroy(const struct cx_journal *journal, const struct cx_entry *entry,
                          const struct spot *spot) {
  if (!spot->now.st_mode || S_ISDIR(spot->now.st_mode)) return false;
  if (entry->head.type == CX_WAS_LINKED) return !cx_same_file(&spot->now, &entry->head.file);
  if (entry->head.type == CX_WAS_ABSENT || entry->head.type == CX_WAS_COPIED || saves_a_file(entry))
    return !S_ISREG(spot->now.st_mode) || !S_ISREG(entry->head.file.st_mode) ||
           !cx_journal_is_intact(journal, entry, entry->path);
  return false;
}

static void tell_of(const struct cx_journal *journal, const char *path, const char *words) {
  char line[PATH_MAX + 200];
  cx_format(line, "%s %s", path, words);
  journal->tell(line);
}

/* Returns 1 if the entry is to be left undone. */
static long take_care(struct cx_journal *journal, const struct cx_entry *entry, struct spot *spot) {
  static const char changed[] = "was changed after the campaign ended, and stays as it is";
  uint32_t type = entry->head.type;
  long result = 0;
  if ((type == CX_HAD_CONTENTS || type == CX_HELD) && S_ISREG(spot->now.st_mode)) {
    bool has_writer = !outlasts_writers(entry->path);
    cx_sys(newfstatat, spot->folder, spot->name, &spot->now, AT_SYMLINK_NOFOLLOW);
    if (has_writer && !is_users(journal, &spot->now))
      result = cx_set_saved_aside(journal, entry, "is rolled back, but still open for writing");
    if (result < 0) return result;
  }
  if (moves_a_file(entry) || (journal->care != CX_UNDO_RECOVERY && !is_users(journal, &spot->now)))
    return 0;
  bool destroys = would_destroy(journal, entry, spot);
  if (!is_users(journal, &spot->now)) return destroys ? cx_set_present_aside(journal, entry) : 0;
  if (S_ISDIR(spot->now.st_mode) && saves_a_file(entry)) return -EISDIR;
  if (destroys && saves_a_file(entry))
    result = cx_set_saved_aside(journal, entry, changed);
  else if (type == CX_WAS_ABSENT)
    tell_of(journal, entry->path, changed);
  return result < 0 ? result : 1;
}

/* ---- Entries ---- */

/* If the first name is taken, the call has failed, or else someone has used that name since. */
static long rename_back(struct cx_journal *journal, const struct cx_entry *entry,
                        const struct spot *from) {
  bool is_exchange = entry->head.type == CX_EXCHANGED;
  ino_t inode = entry->head.new_inode ? entry->head.new_inode : entry->head.file.st_ino;
  if (from->now.st_mode && from->now.st_ino == inode) return 0;
  struct spot to = find(entry->other);
  long result = to.folder < 0 && !is_gone(&to) ? to.folder : 0;
  if (!is_exchange && from->now.st_mode) {
    if (journal->care == CX_UNDO_LATE && to.now.st_ino == inode) journal->care = CX_UNDO_RECOVERY;
  } else if (is_users(journal, &to.now) && !S_ISDIR(to.now.st_mode)) {
    tell_of(journal, entry->other, "got its name from a run, and stays: it has been changed since");
  } else if (to.now.st_mode) {
    result = cx_sys(renameat2, to.folder, to.name, from->folder, from->name,
                    is_exchange ? RENAME_EXCHANGE : 0);
  }
  cx_sys(close, to.folder);
  return result;
}

static long put_back(struct cx_journal *journal, const struct cx_entry *entry, struct spot *spot) {
  const struct stat *old = &entry->head.file;
  uint32_t type = entry->head.type;
  if (spot->folder < 0)
    return is_gone(spot) && !saves_a_file(entry) && !moves_a_file(entry) ? 0 : spot->folder;
  switch (type) {
  case CX_WAS_ABSENT: return clear(spot);
  case CX_WAS_LINKED: return put_link(entry, spot);
  case CX_RENAMED:
  case CX_EXCHANGED: return rename_back(journal, entry, spot);
  case CX_HAD_TIMES:
    if (same_type(&spot->now, old) && !cx_same_time(spot->now.st_mtim, old->st_mtim))
      cx_sys(utimensat, spot->folder, spot->name,
             ((struct timespec[]){{0, UTIME_OMIT}, old->st_mtim}), AT_SYMLINK_NOFOLLOW);
    return 0;
  case CX_HAD_XATTRS:
    if (same_type(&spot->now, old)) put_xattrs(journal, entry);
    __attribute__((fallthrough));
  case CX_HAD_STATUS: put_status(entry, entry->path, AT_SYMLINK_NOFOLLOW); return 0;
  default: return put_copy(journal, entry, spot);
  }
}

static long undo(struct cx_journal *journal, const struct cx_entry *entry) {
  bool is_link = entry->head.type == CX_WAS_LINKED;
  /* What a snapshot holds has an older entry too. A missing link is back in place, or never was. */
  if ((entry->head.type == CX_HELD &&
       (!entry->path[0] || entry->head.start >= journal->ledger->layers[0].end)) ||
      (is_link && !exists(entry->other)))
    return 0;
  struct spot spot = find(entry->path);
  long result = journal->care == CX_UNDO_LIVE ? 0 : take_care(journal, entry, &spot);
  if (result == 0) result = put_back(journal, entry, &spot);
  cx_sys(close, spot.folder);
  if (result < 0 && result != -ENOSPC && result != -EDQUOT && journal->care != CX_UNDO_LIVE) {
    char words[100];
    journal->care = CX_UNDO_RECOVERY; /* older entries may meet files that they do not expect */
    cx_format(words, "cannot be rolled back (%s)", cx_error_text(result));
    if (!saves_a_file(entry)) tell_of(journal, entry->path, words);
    result = saves_a_file(entry) ? cx_set_saved_aside(journal, entry, words) : 0;
  }
  if (result >= 0 && is_link) cx_sys(unlinkat, AT_FDCWD, entry->other, 0);
  return CX_MIN(result, 0);
}

/* A run that has filled the disk did so with new files or longer ones, whose entries come later.
 * Below a renaming, paths no longer say which file is meant. */
static void make_room(const struct cx_journal *journal, uint64_t floor) {
  struct cx_entry entry;
  for (uint64_t end = journal->ledger->top;
       end > floor && cx_journal_read(journal, end, &entry) == 0; end = entry.head.start) {
    uint32_t type = entry.head.type;
    if (moves_a_file(&entry) || type == CX_WAS_LINKED) return;
    if (type != CX_WAS_ABSENT && type != CX_HAD_CONTENTS && type != CX_HELD) continue;
    struct spot spot = find(entry.path);
    if (S_ISREG(spot.now.st_mode) && spot.now.st_nlink == 1 &&
        (uint64_t)spot.now.st_size > entry.head.size)
      cx_sys(truncate, entry.path, entry.head.size);
    cx_sys(close, spot.folder);
  }
}

long cx_journal_undo(struct cx_journal *journal, uint64_t floor, struct cx_entry *entry) {
  struct cx_ledger *ledger = journal->ledger;
  while (ledger->top > floor) {
    long result = cx_journal_read(journal, ledger->top, entry);
    if (result == 0) result = undo(journal, entry);
    if ((result == -ENOSPC || result == -EDQUOT) && journal->care != CX_UNDO_RECOVERY) {
      make_room(journal, floor);
      result = undo(journal, entry);
    }
    if (journal->care != CX_UNDO_LIVE) ledger->alive_at = cx_clock(CLOCK_REALTIME);
    if (result < 0) return result;
    ledger->top = entry->head.start;
  }
  ledger->count = 0;
  if (ledger->first_exchange >= floor) ledger->first_exchange = 0;
  return 0;
}
