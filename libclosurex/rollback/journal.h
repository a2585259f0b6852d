/* The undo journal: what files were before a run changed them, in a folder that outlasts any kill.
 *
 * Its log is a stack of entries, each made before the change that it takes back. They are undone
 * from the top, so each meets the names as they were just after its own call. That call may have
 * failed, and an undoing may be cut short, so undoing an entry twice or for nothing does no harm.
 *
 * Paths are absolute and hold no symbolic link. Functions return 0 or -errno. The files that this
 * header describes use only base/, since `closurex recover` is linked with them too. */
#ifndef LIBCLOSUREX_ROLLBACK_JOURNAL_H
#define LIBCLOSUREX_ROLLBACK_JOURNAL_H

#include <linux/limits.h>

#include "libclosurex/snapshot.h"

#define CX_JOURNAL_FORMAT "closurex journal 2"
#define CX_JOURNAL_MOST_BYTES CX_GIB

enum { CX_JOURNAL_MOST_ENTRIES = 100000, CX_LARGEST_XATTR = 16384, CX_LEDGER_SIZE = CX_LEAST_PAGE };
enum { CX_JOURNAL_FOLDER = CX_JOURNAL_PATH + 64, CX_MOST_GAPS = 64 };
/* The bytes of the log on which a journal's owner and its guardian hold locks. */
enum cx_journal_role { CX_JOURNAL_OWNER, CX_JOURNAL_GUARDIAN };

enum cx_entry_type {
  CX_WAS_ABSENT,
  CX_WAS_LINKED, /* `other` is a hard link to it, in the journal */
  CX_WAS_COPIED, /* the data is its contents; `other` is where a symbolic link led */
  CX_HAD_CONTENTS,
  CX_HAD_STATUS, /* mode, owner and times */
  CX_HAD_TIMES,
  CX_HAD_XATTRS, /* and its status, since an access control list sets the mode too */
  CX_RENAMED,    /* to `other` */
  CX_EXCHANGED,
  CX_HELD, /* contents that can change with no call that we see. It may have no path */
};

/* In the log: its data, its two paths, and last its head. */
struct cx_entry {
  struct cx_entry_head {
    uint64_t start, size; /* of the data */
    uint32_t type, path_size, other_size;
    int32_t fd;         /* CX_HELD: the descriptor that holds it, or -1 for a mapping */
    int64_t offset;     /* that descriptor's */
    uint64_t new_inode; /* CX_EXCHANGED: if the file has since come back as a copy */
    struct stat file;
  } head;
  char path[PATH_MAX], other[PATH_MAX];
};

/* The start of the log, mapped by all who use it. */
struct cx_ledger {
  char format[24];
  volatile uint64_t top;
  /* The origin's entries, then those up to the snapshot. Each layer ends with its CX_HELD ones. */
  struct cx_layer {
    uint64_t held, end;
  } layers[2];
  uint32_t count;            /* above the last layer */
  uint64_t first_exchange;   /* where that entry starts, or 0 */
  volatile bool is_closed;   /* nothing more may be changed */
  volatile int64_t alive_at; /* by the wall clock, in microseconds */
  /* From the campaign's end to a recovery, and from each that has failed to the next. */
  struct cx_gap {
    int64_t start, end;
  } gaps[CX_MOST_GAPS];
  uint32_t gap_count;
  char folder[CX_JOURNAL_FOLDER]; /* as its owner saw it */
};

struct cx_journal {
  struct cx_ledger *ledger;
  int log;
  char folder[CX_JOURNAL_FOLDER];
  /* For undoing: */
  enum {
    CX_UNDO_LIVE,     /* whoever made the changes has ended; an error stops it */
    CX_UNDO_LATE,     /* just after the campaign. What cannot be put back is set aside */
    CX_UNDO_RECOVERY, /* any time later. Nothing is destroyed */
  } care;
  /* For CX_UNDO_LATE, if the campaign has ended between two runs: when the last layer was saved,
   * when the last undoing ended, and when this one began. By the wall clock. */
  struct cx_rest {
    int64_t saved_at, undone_at, ended_at;
  } rest;
  cx_teller *tell;
  unsigned set_aside;
};

/* ---- log.c ---- */

/* Adds an entry. Its data is the first head.size bytes of `source`; with -1, it is there already.
 */
long cx_journal_add(struct cx_journal *journal, struct cx_entry *entry, long source);
/* Whether the log may grow by so much. -EFBIG if not. */
long cx_journal_has_room(const struct cx_journal *journal, uint64_t size);
/* Reads the entry that ends at `end`. */
long cx_journal_read(const struct cx_journal *journal, uint64_t end, struct cx_entry *entry);
long cx_write_at(long fd, const void *data, size_t size, uint64_t offset);
long cx_copy_range(long to, uint64_t to_offset, long from, uint64_t from_offset, uint64_t size);

/* ---- undo.c ---- */

/* Negative, -errno, if this system would not let undoing find any file. */
long cx_undo_probe(void);
/* Undoes the entries above `floor`, and removes them. After an error, `entry` is where it stopped.
 */
long cx_journal_undo(struct cx_journal *journal, uint64_t floor, struct cx_entry *entry);
/* Whether the file at `path` has the entry's contents. */
bool cx_journal_is_intact(const struct cx_journal *journal, const struct cx_entry *entry,
                          const char *path);
/* Gives the file at `path`, which may be a link in /proc, the entry's contents and status. */
long cx_journal_refill(const struct cx_journal *journal, const struct cx_entry *entry,
                       const char *path);

/* ---- aside.c ---- */

/* Keeps a copy of what the entry has saved, or of the file that is now at its path, and says where
 * and why. */
long cx_set_saved_aside(struct cx_journal *journal, const struct cx_entry *entry, const char *why);
long cx_set_present_aside(struct cx_journal *journal, const struct cx_entry *entry);

/* ---- folder.c ---- */

/* Makes a journal in `root`, of which the caller is the owner. `room` is for the ledger. `keep`
 * gets the log's descriptor, and returns the number that it is to have, or -errno. */
long cx_journal_create(struct cx_journal *journal, const char *root, void *room,
                       long (*keep)(long fd));
bool cx_journal_lock(const struct cx_journal *journal, enum cx_journal_role role);
/* Undoes everything, and if that succeeds removes the journal. */
long cx_journal_finish(struct cx_journal *journal);

static inline bool cx_same_time(struct timespec a, struct timespec b) {
  return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static inline const char *cx_last_name(const char *path) {
  const char *name = path + cx_length(path);
  while (name > path && name[-1] != '/') name--;
  return name;
}

/* Whether `path` is `folder`, or lies below it. */
static inline bool cx_is_below(const char *path, const char *folder) {
  const char *rest = cx_after(path, folder);
  return rest && (!*rest || *rest == '/');
}

/* Its parent folder's path. `folder` has room for PATH_MAX. */
static inline void cx_parent_of(const char *path, char *folder) {
  size_t length = CX_MAX(cx_last_name(path) - path, 2) - 1;
  cx_copy(folder, path, length);
  folder[length] = '\0';
}

#endif
