/* Keeps an account, in microseconds, of what sealed runs have saved and broken ones have wasted. */
#include "afl-plugin/runtime/server/sealing.h"
#include "afl-plugin/runtime/server/daemon.h"
#include "afl-plugin/runtime/server/server.h"

enum {
  SAVED_BY_A_RUN = 8, /* writing the input file, and closing descriptors */
  SAVED_BY_QUIET = 4, /* in a harness that has no file; its other runs may lose half as much */
  SAVED_BY_A_THREAD = 2,
  WASTED_BY_A_TRAP = 2,
  WASTED_BY_A_BREAK = 12,
  WASTED_BY_ITS_FILE = 18,
  WASTED_BY_A_THREAD = 15,
  SAVED_BY_A_CONNECTION = 300,
  WASTED_BY_A_CONNECTION = 50,
  FIRST_CREDIT = 500,
  MOST_CREDIT = 50000,
  FIRST_PAUSE = 16,
  LONGEST_PAUSE = 16384,
  FILE_AGE_MICROS = 100000, /* how far the input file's times may lag */
};

enum source { FROM_FILE, FROM_SHARED_MEMORY, FROM_CONNECTION, FROM_ELSEWHERE };

struct sealing {
  enum source source;
  struct cx_input input;
  int64_t file_is_good_until;
  uint64_t traps; /* before this run */
};

static struct seal_account *account(void) { return &server()->plan->seals; }

/* How a sealed run would get its input. */
static enum source find_source(void) {
  if (daemon_is_wanted()) return cx_daemon_may_be_sealed() ? FROM_CONNECTION : FROM_ELSEWHERE;
  if (input_is_copied()) return input_has_one_way_in() ? FROM_FILE : FROM_ELSEWHERE;
  return input_map() && plan()->awaits_loop && cx_uses(CX_QUIET_RUNS) ? FROM_SHARED_MEMORY
                                                                      : FROM_ELSEWHERE;
}

void sealing_prepare(void) {
  enum source source = find_source();
  if (source == FROM_ELSEWHERE || !cx_sealed_prepare()) return;
  struct sealing *self = server()->sealing = cx_allocate(sizeof *self, false);
  if (self) *self = (struct sealing){source, .input.has_no_file = source != FROM_FILE};
  if (!account()->next_pause)
    *account() = (struct seal_account){.credit = FIRST_CREDIT, .next_pause = FIRST_PAUSE};
}

bool sealing_is_due(void) { return server()->sealing && !account()->pause; }

struct cx_input *sealing_offer(void) {
  struct sealing *self = server()->sealing;
  if (!self) return NULL;
  if (account()->pause) {
    account()->pause--;
    return NULL;
  }
  self->traps = cx_counters()->trapped_calls;
  if (self->source == FROM_CONNECTION) return &self->input;
  if (self->source == FROM_SHARED_MEMORY) return input_deliver() < 0 ? NULL : &self->input;
  int64_t now = cx_micros();
  if (now > self->file_is_good_until) {
    if (input_deliver() < 0 || !input_identify(&self->input.file)) return NULL;
    self->file_is_good_until = now + FILE_AGE_MICROS;
  }
  input_describe(&self->input);
  return &self->input;
}

static int64_t gain_of_run(const struct sealing *self, int spared) {
  int64_t threads = (int64_t)cx_kept_threads();
  int64_t saved = threads * SAVED_BY_A_THREAD;
  int64_t wasted = WASTED_BY_A_BREAK + threads * WASTED_BY_A_THREAD;
  switch (self->source) {
  case FROM_FILE:
    return spared < 0 ? -wasted - WASTED_BY_ITS_FILE : saved + SAVED_BY_A_RUN + spared;
  case FROM_SHARED_MEMORY:
    if (spared < 0) return -wasted;
    return saved + (cx_run_was_quiet() ? SAVED_BY_QUIET : -SAVED_BY_QUIET / 2) -
           (int64_t)(cx_counters()->trapped_calls - self->traps) * WASTED_BY_A_TRAP;
  default: return spared < 0 ? -WASTED_BY_A_CONNECTION : SAVED_BY_A_CONNECTION;
  }
}

void sealing_account(void) {
  struct seal_account *books = account();
  int spared = cx_sealed_calls();
  int64_t gain = gain_of_run(server()->sealing, spared);
  *(spared >= 0 ? &server()->tally->sealed : &server()->tally->seals_broken) += 1;
  server()->tally->quiet += cx_run_was_quiet();
  if (spared < 0)
    server()->sealing->file_is_good_until = 0; /* the run may have done anything to it */
  books->credit = CX_MIN(books->credit + gain, (int64_t)MOST_CREDIT);
  if (books->credit > MOST_CREDIT / 8) books->next_pause = FIRST_PAUSE;
  if (books->credit >= 0) return;
  books->credit = FIRST_CREDIT;
  books->pause = books->next_pause;
  books->next_pause = CX_MIN(2 * books->pause, (unsigned)LONGEST_PAUSE);
}
