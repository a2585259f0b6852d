// Deciding whether the inputs that differed in the survey really do.
//
// Clocks, addresses, files and load make programs differ from themselves, and one sample of each
// side cannot tell that from a fault in restoring. Cheap checks on all suspects together clear most
// of them. Each of the rest must then win a duel: new servers of both sides take turns at the same
// sequence, and ours must deviate again and again while the fork server never does.
#include "afl-plugin/cli/verify/examine.h"

#include <stdlib.h>

#include "afl-plugin/cli/common/progress.h"
#include "afl-plugin/cli/verify/shrink.h"

enum {
  TIMEOUT_FACTOR = 4,
  FIRST_RESTARTS = 8,
  LAST_RESTARTS = 64,
  MOST_DUELS = 50,
  DUEL_ROUNDS = 48,
  DUEL_WINS = 16,     // chance alone gives one side the first 16 deviations once in 65,536 duels
  SLOW_DUEL_WINS = 3, // enough once the budget is spent
  BUDGET_MS = 10000,  // for one duel, or one series of restarts
};

// The percentage of what is left of the user's time budget that a check may take.
enum { RESTARTS_SHARE = 20, PLAN_SHARE = 25 };

#define STEP "step 4 of 4, "

static bool is_out_of_time(const struct session *session) {
  return budget_is_spent(&session->budget);
}

static bool is_suspect(const struct input *input) { return input_verdict(input) == UNEXAMINED; }

static struct sequence inputs_judged(const struct session *session, enum verdict verdict) {
  struct sequence found = {0};
  for (size_t i = 0; i < session->corpus.count; i++)
    if (input_verdict(session->corpus.items[i]) == verdict)
      sequence_add(&found, session->corpus.items[i]);
  return found;
}

static bool any_suspect(const struct session *session) {
  for (size_t i = 0; i < session->corpus.count; i++)
    if (is_suspect(session->corpus.items[i])) return true;
  return false;
}

static bool was_slow(const struct session *session, const struct result *result) {
  return result->status != TIMED_OUT && result->duration_ms > session->target.timeout_ms;
}

static void set_apart_as_slow(const struct session *session, struct input *input) {
  input->unstable = ALL_ASPECTS;
  input->near_timeout = true;
  input->limit_ms = session->target.timeout_ms;
}

// A hang counts against a run that ends only if the two are far apart. The run in place is a
// server's first, so that its time includes the start-up which later runs skip.
static void allow_more_time(struct session *session, struct input *input) {
  struct sequence alone = {&input, 1};
  input->limit_ms = TIMEOUT_FACTOR * session->target.timeout_ms;
  if (input->expected.status != TIMED_OUT) return;
  struct result *expected = run_expected(session, &alone, NULL, NULL);
  struct result *got = run_in_place(session, &alone, NULL, NULL);
  if (expected->status != TIMED_OUT || was_slow(session, got)) set_apart_as_slow(session, input);
  free(expected);
  free(got);
}

static void allow_suspects_more_time(struct session *session) {
  for (size_t i = 0; i < session->corpus.count && !is_out_of_time(session); i++) {
    struct input *input = session->corpus.items[i];
    progress_show(STEP "checking timeouts", i, session->corpus.count);
    if (is_suspect(input) && input->differed & ASPECT(OUTCOME)) allow_more_time(session, input);
  }
}

// Each start of a server has its own address layout.
static void restart_fork_server(struct session *session, enum verdict verdict, int restarts) {
  int64_t deadline = budget_deadline(&session->budget, RESTARTS_SHARE, BUDGET_MS);
  for (int i = 0; i < restarts && now_ms() < deadline; i++) {
    struct sequence inputs = inputs_judged(session, verdict);
    if (inputs.count) check_stability(session, &inputs, STEP "checking the fork server");
    sequence_free(&inputs);
  }
}

// A suspect that behaves this time is unconfirmed, unless all that it lacked was time.
static void repeat_plan(struct session *session) {
  const struct sequence *plan = &session->plan;
  struct sequence suspects = inputs_judged(session, UNEXAMINED);
  struct result *results = run_in_place(session, plan, STEP "in place again", NULL);
  bool is_whole = results[plan->count - 1].status != NOT_MADE;
  for (size_t i = 0; i < suspects.count; i++) suspects.items[i]->unconfirmed = is_whole;
  for (size_t i = 0; i < plan->count; i++) {
    struct input *input = plan->items[i];
    unsigned aspects = input->unconfirmed ? deviation(session, input, &results[i]) : 0;
    if (!aspects) continue;
    input->unconfirmed = false;
    input->position = i;
    input->differed |= aspects;
  }
  for (size_t i = 0; i < suspects.count; i++) {
    struct input *input = suspects.items[i];
    bool is_long = input->expected.duration_ms * TIMEOUT_FACTOR > session->target.timeout_ms;
    if (input->unconfirmed && input->timed_out_in_place && is_long)
      set_apart_as_slow(session, input);
  }
  free(results);
  sequence_free(&suspects);
}

// Returns the aspects in which our side deviated. The fork server goes second, so that a change in
// the surroundings which our side met is there for it too.
static unsigned duel_once(struct session *session, const struct sequence *trial,
                          struct difference *difference) {
  size_t last = trial->count - 1;
  struct result *got = run_in_place(session, trial, NULL, &difference->got);
  struct result *expected = run_expected(session, trial, NULL, &difference->expected);
  note_instability(session, difference->input, &expected[last]);
  unsigned aspects =
      expected[last].status == NOT_MADE ? 0 : deviation(session, difference->input, &got[last]);
  free(got);
  free(expected);
  return aspects;
}

static bool wins_duel(struct session *session, struct difference *difference) {
  struct sequence trial = {0};
  sequence_extend(&trial, &difference->after, 0, difference->after.count);
  sequence_add(&trial, difference->input);
  int64_t deadline = now_ms() + BUDGET_MS;
  int wins[ASPECTS] = {0};
  for (int round = 0; round < DUEL_ROUNDS && is_suspect(difference->input); round++) {
    progress_show(STEP "confirming a difference", (size_t)round, DUEL_ROUNDS);
    unsigned aspects = duel_once(session, &trial, difference);
    int needed = now_ms() < deadline ? DUEL_WINS : SLOW_DUEL_WINS;
    for (int aspect = 0; aspect < ASPECTS; aspect++)
      if (aspects & ASPECT(aspect) && ++wins[aspect] >= needed) difference->aspects = aspects;
    if (difference->aspects || is_out_of_time(session)) break;
  }
  sequence_free(&trial);
  return difference->aspects != 0;
}

static bool differs_by_build(struct session *session, struct input *input) {
  if (!session->target.reference.path) return false;
  struct result *forked = run_forked(session, &(struct sequence){&input, 1});
  bool differs = deviation(session, input, forked) != 0;
  free(forked);
  return differs;
}

static void examine_one(struct session *session, struct input *input) {
  struct difference difference = {.input = input};
  input->confirmed = find_cause(session, &difference) && wins_duel(session, &difference);
  input->unconfirmed = !input->confirmed && !is_out_of_time(session);
  difference.by_build = input->confirmed && differs_by_build(session, input);
  if (input->confirmed)
    session->differences[session->difference_count++] = difference;
  else
    difference_free(&difference);
}

// In the order of the plan: the first to differ has the shortest history to search.
static void examine_each(struct session *session) {
  int duels = 0;
  for (size_t i = 0; i < session->plan.count; i++) {
    struct input *input = session->plan.items[i];
    if (duels == MOST_DUELS || session->difference_count == MOST_DIFFERENCES ||
        is_out_of_time(session))
      return;
    if (!is_suspect(input) || input->position != i) continue;
    examine_one(session, input);
    duels++;
  }
}

void examine(struct session *session) {
  budget_allow(&session->budget, 100);
  allow_suspects_more_time(session);
  restart_fork_server(session, UNEXAMINED, FIRST_RESTARTS);
  // With a budget, going through the whole plan must leave time for the duels.
  budget_allow(&session->budget, PLAN_SHARE);
  if (any_suspect(session)) repeat_plan(session);
  budget_allow(&session->budget, PLAN_SHARE);
  // Files outlive runs on both sides, so the same history may change the fork server's answer too.
  if (any_suspect(session))
    check_stability(session, &session->plan, STEP "fork server, same order");
  budget_allow(&session->budget, 100);
  examine_each(session);
  restart_fork_server(session, UNCONFIRMED, LAST_RESTARTS);
}
