/* Keeps an account, in microseconds, of what sealed runs have saved and broken ones have wasted. */
#include "afl-plugin/runtime/sealing.h"
#include "afl-plugin/runtime/coverage.h"
#include "afl-plugin/runtime/input.h"
#include "afl-plugin/runtime/server.h"
#include "afl-plugin/runtime/wire.h"
#include "libclosurex/sealed/sealed.h"

enum {
  SAVED_BY_A_RUN = 8, /* writing the input file, and closing descriptors */
  WASTED_BY_A_RESTORE = 15,
  FIRST_CREDIT = 500,
  MOST_CREDIT = 50000,
  FIRST_PAUSE = 16,
  LONGEST_PAUSE = 16384,
  FILE_AGE_MICROS = 100000, /* how far the input file's times may lag */
};

struct sealing {
  struct cx_sealed_input input;
  int64_t file_is_good_until;
};

static struct seal_account *account(void) { return &server()->plan->seals; }

void sealing_prepare(void) {
  const void *maps[] = {coverage_map(), __afl_fuzz_ptr};
  /* Under the futex protocol the fuzzer's timer runs from the start. */
  if (!input_is_copied() || wire_uses_futex()) return;
  /* A sealed run's input is not in the file. */
  if (!input_has_one_way_in() || !cx_sealed_prepare(maps, CX_COUNT(maps))) return;
  server()->sealing = cx_allocate(sizeof *server()->sealing, false);
  if (!account()->next_pause)
    *account() = (struct seal_account){.credit = FIRST_CREDIT, .next_pause = FIRST_PAUSE};
}

static void take_back(int64_t wasted) {
  struct seal_account *self = account();

  self->started = 0;
  self->credit -= wasted;
  server()->tally->seals_broken++;
  if (self->credit >= 0) return;
  self->credit = FIRST_CREDIT;
  self->pause = self->next_pause;
  self->next_pause = CX_MIN(2 * self->pause, (unsigned)LONGEST_PAUSE);
}

void sealing_runner_has_ended(void) {
  if (wire_has_request()) coverage_clear();
  if (account()->started) take_back(cx_micros() - account()->started + cx_replacement_cost());
}

bool sealing_is_worth_trying(void) {
  struct sealing *self = server()->sealing;
  if (!self) return false;
  if (!account()->pause) return true;
  account()->pause--;
  self->file_is_good_until = 0;
  return false;
}

int sealing_try(void) {
  struct sealing *self = server()->sealing;
  struct seal_account *books = account();
  int64_t start = books->started = cx_micros();
  int status = CX_SEAL_BROKEN;
  /* An ordinary run may have done anything to the file. */
  if (start > self->file_is_good_until && input_deliver() == 0 && input_identify(&self->input.file))
    self->file_is_good_until = start + FILE_AGE_MICROS;
  self->input.path = input_spelling();
  self->input.data = __afl_fuzz_ptr;
  self->input.size = CX_MIN(*__afl_fuzz_len, (uint32_t)AFL_MAX_INPUT);
  if (start <= self->file_is_good_until) status = cx_run_sealed(&self->input);
  if (status == CX_SEAL_BROKEN) {
    self->file_is_good_until = 0;
    coverage_clear();
    take_back(cx_micros() - start + WASTED_BY_A_RESTORE);
    return status;
  }
  books->started = 0;
  books->credit = CX_MIN(books->credit + SAVED_BY_A_RUN + cx_sealed_calls(), MOST_CREDIT);
  if (books->credit > MOST_CREDIT / 8) books->next_pause = FIRST_PAUSE;
  server()->tally->sealed++;
  return status;
}
