/* Keeps what undoing would otherwise destroy, in a folder beside the journal. */
#include "libclosurex/rollback/journal.h"

enum { MOST_TOLD = 10, LONGEST_NAME = 100 };

struct place {
  char folder[CX_JOURNAL_FOLDER + 16];
  char path[CX_JOURNAL_PATH + 256];
};

/* An earlier recovery that was cut short may have used some names. */
static long choose_place(struct cx_journal *journal, const char *original, struct place *place) {
  char name[LONGEST_NAME];
  struct stat taken;
  cx_format(name, "%s", cx_last_name(original));
  cx_format(place->folder, "%s.aside", journal->folder);
  long result = cx_sys(mkdirat, AT_FDCWD, place->folder, 0700);
  if (result < 0 && result != -EEXIST) return result;
  unsigned number = ++journal->set_aside;
  do cx_format(place->path, "%s/%d-%s", place->folder, (int)number++, name);
  while (cx_sys(newfstatat, AT_FDCWD, place->path, &taken, AT_SYMLINK_NOFOLLOW) == 0);
  return 0;
}

static long copy_to(const char *path, long from, uint64_t offset, uint64_t size) {
  long fd = cx_open(path, O_WRONLY | O_CREAT | O_EXCL);
  if (fd < 0) return fd;
  long result = cx_copy_range(fd, 0, from, offset, size);
  cx_sys(close, fd);
  if (result < 0) cx_sys(unlinkat, AT_FDCWD, path, 0);
  return result;
}

static void report(const struct cx_journal *journal, struct place *place, const char *path,
                   const char *why) {
  char line[PATH_MAX + sizeof place->path + 200];
  cx_format(line, "%s %s %s", path, why, place->path);
  if (journal->set_aside <= MOST_TOLD) journal->tell(line);
  cx_append(line, sizeof line, "\n");
  cx_format(place->path, "%s/list", place->folder);
  long fd = cx_open(place->path, O_WRONLY | O_CREAT | O_APPEND);
  cx_write_all((int)fd, line, cx_length(line));
  cx_sys(close, fd);
  cx_format(line, "more files are set aside; %s names them all", place->path);
  if (journal->set_aside == MOST_TOLD + 1) journal->tell(line);
}

long cx_set_saved_aside(struct cx_journal *journal, const struct cx_entry *entry, const char *why) {
  struct place place;
  char words[200];
  long result = choose_place(journal, entry->path, &place);
  if (result < 0) return result;
  if (entry->head.type == CX_WAS_LINKED)
    result = cx_sys(linkat, AT_FDCWD, entry->other, AT_FDCWD, place.path, 0);
  else if (S_ISLNK(entry->head.file.st_mode))
    result = cx_sys(symlinkat, entry->other, AT_FDCWD, place.path);
  else
    result = copy_to(place.path, journal->log, entry->head.start, entry->head.size);
  cx_format(words, "%s; what it was before the run is in", why);
  if (result == 0) report(journal, &place, entry->path, words);
  return result;
}

long cx_set_present_aside(struct cx_journal *journal, const struct cx_entry *entry) {
  struct place place;
  struct stat now = {0};
  char target[PATH_MAX];
  long result = cx_sys(newfstatat, AT_FDCWD, entry->path, &now, AT_SYMLINK_NOFOLLOW);
  if (result < 0 || !now.st_size || !(S_ISREG(now.st_mode) || S_ISLNK(now.st_mode))) return 0;
  if ((result = choose_place(journal, entry->path, &place)) < 0) return result;
  /* A link needs no room, but will do only for a file that is not about to be rewritten. */
  if ((entry->head.type == CX_WAS_ABSENT || entry->head.type == CX_WAS_LINKED) &&
      now.st_nlink == 1 && cx_sys(linkat, AT_FDCWD, entry->path, AT_FDCWD, place.path, 0) == 0) {
    result = 0;
  } else if (S_ISLNK(now.st_mode)) {
    cx_read_link(entry->path, target, sizeof target);
    result = cx_sys(symlinkat, target, AT_FDCWD, place.path);
  } else {
    if (!(now.st_mode & S_IRUSR)) cx_sys(fchmodat, AT_FDCWD, entry->path, now.st_mode | S_IRUSR);
    long fd = cx_open(entry->path, O_RDONLY | O_NOFOLLOW);
    result = fd < 0 ? fd : copy_to(place.path, fd, 0, now.st_size);
    cx_sys(close, fd);
    if (!(now.st_mode & S_IRUSR)) cx_sys(fchmodat, AT_FDCWD, entry->path, now.st_mode);
  }
  if (result == 0)
    report(journal, &place, entry->path, "is rolled back; what was found there is in");
  return result;
}
