// Finding the few earlier inputs that make a run in place differ. Each trial has a new server.
#include "afl-plugin/cli/verify/shrink.h"

#include <stdlib.h>

#include "afl-plugin/cli/common/progress.h"

enum { BUDGET_MS = 20000, BUDGET_SHARE = 30 };

// Runs `trial` and then `input`, and releases `trial`.
static bool differs_after(struct session *session, struct sequence *trial, struct input *input) {
  sequence_add(trial, input);
  struct result *results = run_in_place(session, trial, "step 4 of 4, looking for the cause", NULL);
  bool differs = deviation(session, input, &results[trial->count - 1]) != 0;
  free(results);
  sequence_free(trial);
  return differs;
}

// The cause is usually recent, so this tries the last 0, 1, 2, 4 ... runs of the history.
static bool find_window(struct session *session, struct difference *difference) {
  size_t end = difference->input->position;
  for (size_t length = 0;; length = length ? 2 * length : 1) {
    size_t start = length < end ? end - length : 0;
    struct sequence trial = {0};
    sequence_extend(&trial, &session->plan, start, end);
    if (differs_after(session, &trial, difference->input)) {
      sequence_extend(&difference->after, &session->plan, start, end);
      return true;
    }
    if (start == 0 || budget_is_spent(&session->budget)) return false;
  }
}

static struct sequence without(const struct sequence *whole, size_t start, size_t length) {
  struct sequence rest = {0};
  sequence_extend(&rest, whole, 0, start);
  sequence_extend(&rest, whole, start + length, whole->count);
  return rest;
}

// Leaves out each stretch of `length` inputs that is not needed. Returns whether there was one.
static bool drop_stretches(struct session *session, struct difference *difference, size_t length,
                           int64_t deadline) {
  struct sequence *after = &difference->after;
  size_t count_before = after->count;
  for (size_t start = 0; start < after->count && now_ms() < deadline;) {
    struct sequence trial = without(after, start, length);
    if (differs_after(session, &trial, difference->input)) {
      struct sequence shorter = without(after, start, length);
      sequence_free(after);
      *after = shorter;
    } else {
      start += length;
    }
  }
  return after->count < count_before;
}

bool find_cause(struct session *session, struct difference *difference) {
  if (!find_window(session, difference)) return false;
  int64_t deadline = budget_deadline(&session->budget, BUDGET_SHARE, BUDGET_MS);
  for (size_t length = difference->after.count / 2; length > 1; length /= 2)
    drop_stretches(session, difference, length, deadline);
  while (drop_stretches(session, difference, 1, deadline)) continue;
  difference->shortest = now_ms() < deadline;
  return true;
}
