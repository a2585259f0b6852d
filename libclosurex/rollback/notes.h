/* What to write into the journal before each kind of change. Functions return 0, or the -errno with
 * which the change must be refused. */
#ifndef LIBCLOSUREX_ROLLBACK_NOTES_H
#define LIBCLOSUREX_ROLLBACK_NOTES_H

#include "libclosurex/core/state.h"
#include "libclosurex/rollback/resolve.h"

enum { CX_REMEMBERED = 1024, CX_MOST_PINS = 2 * CX_MAX_FDS };

struct cx_rollback {
  struct cx_rollback_settings settings;
  struct cx_journal journal;
  char root[CX_JOURNAL_PATH];
  int claims;
  bool takes_turns;
  uint64_t start_up_end;          /* in the log, if inputs have run since; otherwise 0 */
  struct stat top_folder, mounts; /* the origin's, for which the journal's paths hold */
  uint64_t refusals_seen, refusals_told;
  int64_t next_tick;
  struct cx_rollback_shared *shared;
};

struct cx_rollback_shared {
  struct cx_rollback_counters counters;
  unsigned layers, claims;
  bool holds_mapping, outdates_snapshot;
  bool must_compare; /* a held file's time may not show that this run has written it */
  bool is_at_rest;   /* the last run is undone, and the next has not begun */
  struct cx_rest rest;
  pid_t last_caller;
  int last_call;
  const char *obstacle; /* why the last change could not be noted, if errno does not say */
  char failure[1024];   /* why the campaign must end */
  /* A cache of facts about paths and inodes. Each holds until its epoch changes. */
  uint64_t epochs[3], facts[CX_REMEMBERED];
  /* Inodes that must stay what they are, since descriptors refer to them; by layer. */
  unsigned pin_counts[2], given_count;
  uint64_t pins[CX_MOST_PINS], given[CX_MAX_FDS];
};

static inline struct cx_rollback *cx_rollback(void) { return cx_state()->rollback; }

/* ---- kind.c ---- */

/* Makes the files as they are now the ones that every run finds, if a snapshot can hold them. */
struct cx_outcome cx_rollback_carry(void);

/* A child of the origin, or a runner, is about to go on as the program. */
void cx_rollback_stir(void);

/* ---- notes.c ---- */

uint64_t cx_inode_key(const struct stat *file);
/* A new file is about to get this name, if it is free. */
long cx_note_creation(struct cx_target *target);
long cx_note_link(struct cx_target *from, struct cx_target *to);
long cx_note_removal(struct cx_target *target);
long cx_note_renaming(struct cx_target *from, struct cx_target *to, bool is_exchange);
long cx_note_writing(struct cx_target *target);
long cx_note_status(struct cx_target *target);
long cx_note_xattrs(struct cx_target *target);
/* `fd` is the descriptor through which it can be written, or -1. */
long cx_note_holding(struct cx_target *target, int fd);
/* After an undoing, and at a new layer. */
void cx_notes_forget(void);

/* ---- held.c ---- */

/* Ends a layer of the journal, with the files that the process can now write unwatched. */
long cx_held_save(unsigned layers, char *path, size_t size);
/* Whether those of the first layer are as they were. */
bool cx_held_are_intact(void);
/* Puts those of the last layer back. After an error, `entry` is where it stopped. */
long cx_held_restore(struct cx_entry *entry);

/* ---- guardian.c ---- */

/* Starts the process that finishes the journal when the caller has ended, however it does. */
long cx_guardian_start(void);

/* ---- shown.c ---- */

/* For `closurex verify`, just before the journal is undone. */
void cx_show_written(void);

/* ---- races.c ---- */

/* Waits until the last call that was let go has had its effect, unless it was `caller`'s. */
void cx_await_last_call(pid_t caller);

/* ---- mounts.c ---- */

/* Whether the call may give a path another file than the one that undoing would find there. */
bool cx_moves_mounts(const struct cx_call *call);

/* ---- changes.c ---- */

struct cx_refusal {
  bool is_natural; /* the kernel would have given that error too */
  char path[512];
};

/* Notes all that a call may change. */
long cx_note_call(const struct cx_call *call, struct cx_refusal *refusal);

#endif
