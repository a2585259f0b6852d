/* Keeps an account, in microseconds, of what sealed runs have saved and broken ones have wasted. */
#include "afl-plugin/runtime/server/sealing.h"
#include "afl-plugin/runtime/server/server.h"

enum {
  SAVED_BY_A_RUN = 8, /* writing the input file, and closing descriptors */
  SAVED_BY_QUIET = 2, /* a harness that has no file; its runs that make calls may lose as much */
  WASTED_BY_A_BREAK = 30,
  FIRST_CREDIT = 500,
  MOST_CREDIT = 50000,
  FIRST_PAUSE = 16,
  LONGEST_PAUSE = 16384,
  FILE_AGE_MICROS = 100000, /* how far the input file's times may lag */
};

struct sealing {
  struct cx_input input;
  int64_t file_is_good_until;
};

static struct seal_account *account(void) { return &server()->plan->seals; }

void sealing_prepare(void) {
  bool has_no_file =
      input_map() && !input_is_copied() && plan()->awaits_loop && cx_uses(CX_QUIET_RUNS);
  if (!(has_no_file || (input_is_copied() && input_has_one_way_in())) || !cx_sealed_prepare())
    return;
  server()->sealing = cx_allocate(sizeof *server()->sealing, false);
  if (server()->sealing) server()->sealing->input.has_no_file = has_no_file;
  if (!account()->next_pause)
    *account() = (struct seal_account){.credit = FIRST_CREDIT, .next_pause = FIRST_PAUSE};
}

struct cx_input *sealing_offer(void) {
  struct sealing *self = server()->sealing;
  if (!self) return NULL;
  if (account()->pause) {
    account()->pause--;
    return NULL;
  }
  if (self->input.has_no_file) return input_deliver() < 0 ? NULL : &self->input;
  int64_t now = cx_micros();
  if (now > self->file_is_good_until) {
    if (input_deliver() < 0 || !input_identify(&self->input.file)) return NULL;
    self->file_is_good_until = now + FILE_AGE_MICROS;
  }
  input_describe(&self->input);
  return &self->input;
}

void sealing_account(void) {
  struct seal_account *books = account();
  int spared = cx_sealed_calls();
  bool has_no_file = server()->sealing->input.has_no_file;
  *(spared >= 0 ? &server()->tally->sealed : &server()->tally->seals_broken) += 1;
  server()->tally->quiet += cx_run_was_quiet();
  if (has_no_file ? cx_run_was_quiet() : spared >= 0) {
    books->credit = CX_MIN(books->credit + (has_no_file ? SAVED_BY_QUIET : SAVED_BY_A_RUN + spared),
                           MOST_CREDIT);
    if (books->credit > MOST_CREDIT / 8) books->next_pause = FIRST_PAUSE;
    return;
  }
  server()->sealing->file_is_good_until = 0; /* the run may have done anything to the file */
  if ((books->credit -= spared < 0 ? WASTED_BY_A_BREAK : SAVED_BY_QUIET) >= 0) return;
  books->credit = FIRST_CREDIT;
  books->pause = books->next_pause;
  books->next_pause = CX_MIN(2 * books->pause, (unsigned)LONGEST_PAUSE);
}
