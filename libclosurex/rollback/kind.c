/* Files as a kind of state, for CLOSUREX_FILES=rollback. Each change is journalled before it is
 * made, and undone before the fuzzer hears of the run's end. */
#include "libclosurex/rollback/notes.h"

#define CHANGES (CX_CHANGES_FILE | CX_NAMES_FILE | CX_MARKS_FILE | CX_LASTING)
#define ADVICE_ON_JOURNAL "set CLOSUREX_JOURNAL to a folder that only you can write"

enum { PROBE = -0x436c6f73, MOST_TOLD = 5, TICK_MICROS = 10000 };

bool cx_rollback_enable(const struct cx_rollback_settings *settings) {
  if (CX_CREATE(rollback)) cx_rollback()->settings = *settings;
  return cx_rollback();
}

static bool is_enabled(void) { return cx_rollback(); }

bool cx_rollback_is_in_force(void) {
  return cx_program_call(&(struct cx_call){.number = SYS_unlinkat, {PROBE}}) == 0;
}

struct cx_outcome cx_rollback_recover(const char *root, cx_teller *tell) {
  return cx_journals_recover(root, tell).failed
             ? cx_must_fork("an earlier campaign's changes are still to be undone", 0,
                            "run 'closurex recover', which says what is in the way")
             : CX_OK;
}

void cx_rollback_take_turns(void) {
  if (cx_rollback()) cx_rollback()->takes_turns = true;
}

void cx_rollback_end_start_up(void) {
  if (cx_rollback()) cx_rollback()->start_up_end = cx_rollback()->journal.ledger->top;
}

bool cx_rollback_shows_files(void) { return cx_rollback()->settings.shown; }

const struct cx_rollback_counters *cx_rollback_counters(void) {
  return cx_rollback() && cx_rollback()->shared ? &cx_rollback()->shared->counters : NULL;
}

/* ---- Failures ---- */

static const char *explain(long error) {
  const char *obstacle = cx_rollback()->shared->obstacle;
  if (error == -EDEADLK)
    return "another fuzzer instance changes it too, and each would keep the other's damage as the "
           "original. Give each instance a folder of its own, as 'closurex fuzz' does";
  if (error == CX_NO_PATH)
    return "no path leads ClosureX to it. A folder above it is closed to this user or deleted, its "
           "path is too long, or the caller has changed its user";
  if (error == -EFBIG) return "one run may save 1 GiB, or less under ulimit -f, in 100,000 changes";
  return obstacle ? obstacle : cx_error_text(error);
}

static struct cx_outcome failure(void) {
  const char *text = cx_rollback()->shared->failure;
  return *text ? (struct cx_outcome){CX_FAIL, .what = text} : CX_OK;
}

static struct cx_outcome fail(const char *verb, const char *path, long error) {
  struct cx_rollback_shared *shared = cx_rollback()->shared;
  if (!*shared->failure)
    cx_format(shared->failure, "CLOSUREX_FILES=rollback cannot %s %s: %s", verb,
              *path ? path : "a file", explain(error));
  return failure();
}

static struct cx_verdict refuse(const struct cx_call *call, long error, const char *path) {
  struct cx_rollback_counters *counters = &cx_rollback()->shared->counters;
  if (error == -EDEADLK) fail("save", path, error);
  const char *name = cx_call_name(call->number);
  cx_format(counters->refusal, "%s%s%s: %s", name ? name : "a 32-bit call", *path ? " of " : "",
            path, explain(error));
  counters->refusals++;
  return cx_answer(error);
}

static void tick(void) {
  struct cx_rollback *self = cx_rollback();
  const struct cx_rollback_counters *counters = &self->shared->counters;
  char line[sizeof counters->refusal + 100];
  if (cx_micros() < self->next_tick && counters->refusals == self->refusals_seen) return;
  self->next_tick = cx_micros() + TICK_MICROS;
  self->journal.ledger->alive_at = cx_clock(CLOCK_REALTIME);
  if (counters->refusals == self->refusals_seen) return;
  self->refusals_seen = counters->refusals;
  cx_format(line, "CLOSUREX_FILES=rollback made a call fail that it could not have undone: %s",
            counters->refusal);
  if (self->refusals_told++ < MOST_TOLD) self->settings.tell(line);
}

/* ---- Calls ---- */

/* One process writes the journal at a time: with threads or children about, that is the keeper. */
static struct cx_verdict on_call(const struct cx_call *call) {
  struct cx_rollback_shared *shared = cx_rollback()->shared;
  struct cx_refusal refusal;
  if (call->number == SYS_mmap && call->arg[3] & MAP_SHARED && !(call->arg[3] & MAP_ANONYMOUS))
    shared->must_compare = true;
  if (!(call->effects & CHANGES)) return CX_PASSED;
  if (call->number == SYS_unlinkat && (int)call->arg[0] == PROBE) return cx_answer(0);
  if (!call->reported && (cx_noted(CX_NOTE_THREAD | CX_NOTE_CHILD) || cx_notes()->limits))
    return CX_REFUSED;
  if (cx_rollback()->journal.ledger->is_closed) return cx_answer(-EROFS);
  if (call->reported) {
    cx_await_last_call(call->reported);
    shared->last_caller = call->reported;
    shared->last_call = (int)call->number;
  }
  uint64_t mask = call->reported ? 0 : cx_set_mask(~0UL);
  shared->obstacle = NULL;
  long result = cx_note_call(call, &refusal);
  if (!call->reported) cx_set_mask(mask);
  if (result == 0) return CX_PASSED;
  if (!call->reported) return CX_REFUSED;
  return refusal.is_natural ? cx_answer(result) : refuse(call, result, refusal.path);
}

/* ---- Saving and restoring ---- */

static bool is_still(const char *path, const struct stat *then) {
  struct stat now = {0};
  cx_stat(path, &now);
  return cx_same_file(&now, then);
}

/* Temporary files that are gone again do not count. */
static bool has_changed_since(const struct cx_journal *journal, uint64_t floor) {
  struct cx_entry entry;
  for (uint64_t end = journal->ledger->top; end > floor; end = entry.head.start) {
    struct stat now;
    if (cx_journal_read(journal, end, &entry) < 0) return true;
    if (entry.head.type == CX_HAD_CONTENTS ? !cx_journal_is_intact(journal, &entry, entry.path)
        : entry.head.type == CX_WAS_ABSENT
            ? cx_sys(newfstatat, AT_FDCWD, entry.path, &now, AT_SYMLINK_NOFOLLOW) == 0
            : entry.head.type != CX_HAD_TIMES)
      return true;
  }
  return false;
}

/* The origin and the guardian undo the keeper's entries too, by the same paths. */
struct cx_outcome cx_rollback_carry(void) {
  struct cx_rollback *self = cx_rollback();
  char path[512] = "";
  if (!self) return CX_OK;
  bool has_changes = self->journal.ledger->top > self->journal.ledger->layers[0].end;
  if (!is_still("/", &self->top_folder) || !is_still("/proc/self/ns/mnt", &self->mounts))
    return cx_must_move("has changed its root or its mounts, under CLOSUREX_FILES=rollback");
  if (self->takes_turns && (has_changes || !cx_held_are_intact()))
    return cx_must_move("has changed files, which the fuzzer's other binary would find");
  if (self->start_up_end && has_changed_since(&self->journal, self->start_up_end))
    return cx_must_move("has changed files, which are rolled back for every run");
  long result = cx_held_save(1, path, sizeof path);
  if (result < 0 && has_changes) return cx_must_move("holds a file that cannot be journalled");
  return result < 0 ? cx_must_fork("saving the files that start-up holds", result,
                                   "make them smaller, or make room for the journal")
                    : CX_OK;
}

static long open_claims(const struct cx_rollback *self) {
  char path[sizeof self->root + 32];
  cx_format(path, "%s/closurex-claims", self->root);
  return cx_hide_fd(cx_open(path, O_RDWR | O_CREAT | O_NOFOLLOW));
}

/* Start-up may have changed its user or its root, and so have another folder of journals. */
static struct cx_outcome begin(void) {
  struct cx_rollback *self = cx_rollback();
  char path[512] = "";
  void *room = cx_allocate(cx_page_up(CX_LEDGER_SIZE), true);
  self->shared = cx_allocate(cx_page_up(sizeof *self->shared), true);
  CX_TRY(cx_need_memory(room && self->shared));
  CX_TRY(cx_need("openat2", cx_undo_probe()));
  self->journal.tell = self->settings.tell;
  long result = cx_journals_find(self->settings.folder, self->root);
  if (result == 0) CX_TRY(cx_rollback_recover(self->root, self->settings.tell));
  if (result == 0) result = self->claims = (int)open_claims(self);
  if (result >= 0) result = cx_journal_create(&self->journal, self->root, room, cx_hide_fd);
  if (result < 0) {
    cx_format(self->shared->failure,
              "CLOSUREX_FILES=rollback cannot make its journal in %s: %s; " ADVICE_ON_JOURNAL,
              self->root, cx_error_text(result));
    return failure();
  }
  CX_TRY(cx_need("pidfd_open, pipe or clone", cx_guardian_start()));
  cx_stat("/", &self->top_folder);
  cx_stat("/proc/self/ns/mnt", &self->mounts);
  result = cx_held_save(0, path, sizeof path);
  return result < 0 ? fail("save", path, result) : CX_OK;
}

static long roll_back(unsigned layers, struct cx_entry *entry) {
  struct cx_rollback *self = cx_rollback();
  struct cx_rollback_shared *shared = self->shared;
  const struct cx_layer *layer = &self->journal.ledger->layers[layers - 1];
  if (self->settings.shown && !cx_noted(CX_NOTE_SHOWN)) cx_show_written();
  if (self->settings.shown) cx_note(CX_NOTE_SHOWN);
  if (self->journal.ledger->top == layer->held && shared->layers == layers) return 0;
  shared->counters.changes += self->journal.ledger->count;
  shared->layers = layers;
  long result = cx_journal_undo(&self->journal, layer->end, entry);
  cx_notes_forget();
  if (result == 0) result = cx_held_restore(entry);
  if (result == 0) shared->must_compare = false;
  shared->rest.undone_at = cx_clock(CLOCK_REALTIME);
  return result;
}

/* What the runner cannot undo is left to the keeper, which has its rights and limits still. */
static struct cx_outcome restore(void) {
  struct cx_entry entry;
  int64_t start = cx_micros();
  long result = roll_back(2, &entry);
  cx_state()->shared->counters.supervised_micros = cx_micros() - start;
  if (result < 0 || cx_rollback()->shared->outdates_snapshot)
    return cx_must_replace(CX_CAUSE_FILES);
  cx_rollback()->shared->is_at_rest = true;
  return failure();
}

static struct cx_outcome settle(bool is_runner) {
  struct cx_rollback_shared *shared = cx_rollback()->shared;
  struct cx_entry entry;
  bool is_outdated = shared->outdates_snapshot;
  shared->must_compare |= !is_runner; /* a forked run's mappings are not watched */
  shared->outdates_snapshot = false;
  shared->obstacle = NULL;
  if (!is_runner) shared->pin_counts[1] = 0;
  long result = roll_back(is_runner ? 2 : 1, &entry);
  if (result < 0) return fail("put back", entry.path, result);
  shared->is_at_rest = true;
  CX_TRY(failure());
  return is_outdated ? cx_must_fork("runs remove a file or folder that start-up holds open", 0,
                                    "set CLOSUREX_SNAPSHOT=main")
                     : CX_OK;
}

void cx_rollback_stir(void) {
  if (cx_rollback()) cx_rollback()->shared->is_at_rest = false;
}

static void check_self(void) {
  const struct cx_ledger *ledger = cx_rollback()->journal.ledger;
  if (ledger->top != ledger->layers[1].end) cx_differs("the journal of files");
}

const struct cx_kind cx_rollback_kind = {CHANGES | CX_MAPS,
                                         CHANGES | CX_MAPS,
                                         on_call,
                                         .restore = restore,
                                         .check_self = check_self,
                                         .is_enabled = is_enabled,
                                         .supervised = CHANGES,
                                         .begin = begin,
                                         .tick = tick,
                                         .settle = settle,
                                         .new_run = cx_rollback_stir};
