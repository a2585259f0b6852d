/* The folder of journals: making one, removing it, and finishing those that nobody looks after. */
#include <dirent.h>
#include <sys/file.h>

#include "libclosurex/rollback/journal.h"

#define PREFIX "journal-"

enum { GUARDIAN_NAPS = 60000, NAP_MICROS = 1000, CLOCK_STEP_MICROS = 20000 };

long cx_journals_find(const char *setting, char root[CX_JOURNAL_PATH]) {
  char link[32];
  struct stat info = {0};
  bool is_chosen = setting && *setting;
  root[0] = '\0';
  if (is_chosen)
    cx_append(root, CX_JOURNAL_PATH, "%s", setting);
  else
    cx_append(root, CX_JOURNAL_PATH, "/var/tmp/closurex-%ld", cx_sys(geteuid));
  if (cx_length(root) == CX_JOURNAL_PATH - 1) return -ENAMETOOLONG;
  long made = cx_sys(mkdirat, AT_FDCWD, root, 0700);
  long fd = cx_open(root, O_PATH | O_DIRECTORY | (is_chosen ? 0 : O_NOFOLLOW));
  if (fd < 0) return made < 0 && made != -EEXIST ? made : fd;
  cx_format(link, "/proc/self/fd/%ld", fd);
  cx_read_link(link, root, CX_JOURNAL_PATH);
  cx_sys(fstat, fd, &info);
  cx_sys(close, fd);
  if (!*root || cx_length(root) == CX_JOURNAL_PATH - 1) return -ENAMETOOLONG;
  /* Whoever can write a journal can make us overwrite any file. */
  return info.st_uid == cx_sys(geteuid) && !(info.st_mode & S_IWOTH) ? 0 : -EACCES;
}

/* While one process makes or recovers a journal, no other looks at them. */
static long enter(const char *root) {
  long fd = cx_open(root, O_RDONLY | O_DIRECTORY);
  while (fd >= 0 && cx_sys(flock, fd, LOCK_EX) == -EINTR) continue;
  return fd;
}

static struct flock lock_of(enum cx_journal_role role) {
  return (struct flock){.l_type = F_WRLCK, .l_start = role, .l_len = 1};
}

/* This kind of lock is not passed on by a fork, so no run can keep a journal alive. */
bool cx_journal_lock(const struct cx_journal *journal, enum cx_journal_role role) {
  struct flock lock = lock_of(role);
  return cx_sys(fcntl, journal->log, F_SETLK, &lock) == 0;
}

static bool has(const struct cx_journal *journal, enum cx_journal_role role) {
  struct flock lock = lock_of(role);
  return cx_sys(fcntl, journal->log, F_GETLK, &lock) < 0 || lock.l_type != F_UNLCK;
}

static long open_log(const struct cx_journal *journal, int flags) {
  char path[sizeof journal->folder + 8];
  cx_format(path, "%s/log", journal->folder);
  return cx_open(path, O_RDWR | O_NOFOLLOW | flags);
}

static void remove_folder(const struct cx_journal *journal) {
  char path[sizeof journal->folder + 8];
  cx_format(path, "%s/log", journal->folder);
  cx_sys(unlinkat, AT_FDCWD, path, 0);
  cx_sys(unlinkat, AT_FDCWD, journal->folder, AT_REMOVEDIR);
}

static long map_ledger(struct cx_journal *journal, void *room) {
  long place = cx_sys(mmap, room, CX_LEDGER_SIZE, CX_READ_WRITE,
                      MAP_SHARED | (room ? MAP_FIXED : 0), journal->log, 0);
  journal->ledger = (struct cx_ledger *)place;
  return cx_failed(place) ? place : 0;
}

/* Written, not merely sized, so that a full disk cannot fault a later store to it. */
static long start_log(struct cx_journal *journal, void *room) {
  struct cx_ledger first = {CX_JOURNAL_FORMAT, CX_LEDGER_SIZE,
                            .alive_at = cx_clock(CLOCK_REALTIME)};
  char page[CX_LEDGER_SIZE] = "";
  _Static_assert(sizeof first <= sizeof page, "the ledger has one page");
  cx_format(first.folder, "%s", journal->folder);
  cx_copy(page, &first, sizeof first);
  if (cx_limit(RLIMIT_FSIZE) < sizeof page) return -EFBIG;
  if (!cx_journal_lock(journal, CX_JOURNAL_OWNER)) return -ENOLCK;
  long result = cx_write_at(journal->log, page, sizeof page, 0);
  return result < 0 ? result : map_ledger(journal, room);
}

long cx_journal_create(struct cx_journal *journal, const char *root, void *room,
                       long (*keep)(long fd)) {
  long turn = enter(root);
  cx_format(journal->folder, "%s/" PREFIX "%ld-%ld", root, cx_clock(CLOCK_REALTIME),
            cx_sys(getpid));
  long result = turn < 0 ? turn : cx_sys(mkdirat, AT_FDCWD, journal->folder, 0700);
  if (result == 0) result = journal->log = (int)keep(open_log(journal, O_CREAT | O_EXCL));
  if (result >= 0) result = start_log(journal, room);
  if (result < 0) remove_folder(journal);
  cx_sys(close, turn);
  return result;
}

long cx_journal_finish(struct cx_journal *journal) {
  struct cx_entry entry;
  char line[sizeof entry.path + sizeof journal->folder + 200];
  journal->ledger->is_closed = true;
  long result = cx_journal_undo(journal, CX_LEDGER_SIZE, &entry);
  if (result == 0) {
    remove_folder(journal);
    return 0;
  }
  cx_format(line,
            "cannot roll %s back: %s. Keep %s, which holds the old files, and run 'closurex "
            "recover' when that is mended",
            entry.path[0] ? entry.path : "files", cx_error_text(result), journal->folder);
  journal->tell(line);
  return result;
}

/* ---- Recovery ---- */

/* With its owner gone, a guardian is about to finish the journal, and we must not start before. */
static bool is_abandoned(const struct cx_journal *journal) {
  struct stat info = {0};
  if (has(journal, CX_JOURNAL_OWNER)) return false;
  for (int i = 0; i < GUARDIAN_NAPS && has(journal, CX_JOURNAL_GUARDIAN); i++) cx_sleep(NAP_MICROS);
  return !has(journal, CX_JOURNAL_GUARDIAN) && cx_sys(fstat, journal->log, &info) == 0 &&
         info.st_nlink;
}

/* Files' times lag, and ours must lie after the gap. */
static void note_gap(struct cx_ledger *ledger) {
  struct cx_gap *gap = &ledger->gaps[CX_MIN(ledger->gap_count, CX_MOST_GAPS - 1U)];
  if (ledger->gap_count < CX_MOST_GAPS) gap->start = ledger->alive_at;
  ledger->alive_at = gap->end = cx_clock(CLOCK_REALTIME) + 1;
  ledger->gap_count++;
  cx_sleep(CLOCK_STEP_MICROS);
}

/* Seen under another path, it is in another container or root, or has moved with its files. */
static long take_up(struct cx_journal *journal, struct cx_recovery *outcome) {
  char line[2 * CX_JOURNAL_FOLDER + 200] = "";
  struct stat info = {0};
  cx_sys(fstat, journal->log, &info);
  if (info.st_size < CX_LEDGER_SIZE) { /* its owner was killed while making it */
    remove_folder(journal);
    return 0;
  }
  long result = map_ledger(journal, NULL);
  if (result < 0) return result;
  struct cx_ledger *ledger = journal->ledger;
  bool has_work = ledger->top > CX_LEDGER_SIZE;
  if (!cx_equal(ledger->format, CX_JOURNAL_FORMAT)) {
    cx_format(line, "%s is damaged, or from another version of ClosureX: use that, or remove it",
              journal->folder);
    result = -EIO;
  } else if (has_work && !cx_equal(ledger->folder, journal->folder)) {
    cx_format(line,
              "%s was made as %s, and its paths may mean other files here: recover it where it has "
              "that name",
              journal->folder, ledger->folder);
    result = -EXDEV;
  } else if (has_work) {
    cx_format(line, "rolling back what a killed campaign left, from %s", journal->folder);
    note_gap(ledger);
  }
  if (*line) journal->tell(line);
  if (result == 0) result = cx_journal_finish(journal);
  outcome->finished += has_work && result == 0;
  cx_sys(munmap, ledger, CX_LEDGER_SIZE);
  return result;
}

static void recover(const char *root, const char *name, cx_teller *tell,
                    struct cx_recovery *outcome) {
  struct cx_journal journal = {.care = CX_UNDO_RECOVERY, .tell = tell};
  struct stat info = {0};
  cx_format(journal.folder, "%s/%s", root, name);
  journal.log = (int)open_log(&journal, 0);
  if (journal.log == -ENOENT) remove_folder(&journal);
  if (journal.log < 0 || cx_sys(fstat, journal.log, &info) < 0 || info.st_uid != cx_sys(geteuid))
    outcome->failed += journal.log != -ENOENT;
  else if (is_abandoned(&journal))
    outcome->failed += take_up(&journal, outcome) < 0;
  else
    outcome->in_use += has(&journal, CX_JOURNAL_OWNER);
  cx_sys(close, journal.log);
}

/* The latest journal that is older than `name`, into `name`. Its time has a fixed width. */
static bool find_previous(long folder, char name[NAME_MAX + 1]) {
  _Alignas(struct dirent64) char block[2048] = "";
  char found[NAME_MAX + 1] = "";
  cx_sys(lseek, folder, 0, SEEK_SET);
  for (long count = 0; (count = cx_sys(getdents64, folder, block, sizeof block)) > 0;)
    for (long at = 0; at < count; at += ((struct dirent64 *)(block + at))->d_reclen) {
      const char *other = ((struct dirent64 *)(block + at))->d_name;
      size_t size = cx_length(other), below = cx_common(other, name, size),
             above = cx_common(other, found, size);
      if (cx_after(other, PREFIX) && !cx_find(other, ".") && other[below] < name[below] &&
          other[above] > found[above])
        cx_format(found, "%s", other);
    }
  cx_copy(name, found, sizeof found);
  return *found;
}

/* The latest first: it may have saved what an earlier one's run had left. */
struct cx_recovery cx_journals_recover(const char *root, cx_teller *tell) {
  struct cx_recovery outcome = {0};
  char name[NAME_MAX + 1] = "~";
  long turn = enter(root);
  while (turn >= 0 && find_previous(turn, name)) recover(root, name, tell, &outcome);
  cx_sys(close, turn);
  return outcome;
}
