// The first look at every input: under the fork server, and in place after other inputs.
#include "afl-plugin/cli/verify/survey.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/verify/warm-up.h"

enum {
  LEAST_SHUFFLED_RUNS = 32, // a small corpus is gone through more often
  LEAST_TURNS = 4,
  SPARE_TURNS = 1024, // shared among the inputs, as if there were SMALL_CORPUS more of them
  SMALL_CORPUS = 8,
  PRELUDE_ATTEMPTS = 16,
  HANG_DIVISOR = 4, // a known hang gets this part of the timeout
};

// The percentage of the remaining time budget that each step may take.
enum { SET_UP_SHARE = 10, EXPECTATIONS_SHARE = 20, STABILITY_SHARE = 30, PLAN_SHARE = 50 };

bool fell_back(const struct session *session) {
  const struct stats *stats = &session->stats;
  uint64_t in_place = stats_count(stats, "runs_in_place");
  if (strcmp(stats_text(stats, "mode"), "in-place") == 0)
    return stats_count(stats, "runs_forked") && !in_place;
  // A server that still holds a snapshot forks only for a while, as it may on a busy machine.
  return strcmp(stats_text(stats, "snapshot"), "none") == 0 ||
         in_place <= stats_count(stats, "runs") / 2;
}

// One run shows whether the target is a ClosureX build that can restore on this machine.
static bool probe(struct session *session) {
  free(run_and_count(session, &(struct sequence){session->corpus.items, 1}, NULL));
  return strcmp(stats_text(&session->stats, "mode"), "in-place") == 0;
}

static bool ends_with(struct bytes text, struct bytes end) {
  return text.size >= end.size && memcmp(text.data + text.size - end.size, end.data, end.size) == 0;
}

// The prelude is what a server's first run prints ahead of what its second prints for that input.
static bool learn_prelude_from(struct session *session, struct input *input) {
  struct input *twice[] = {input, input};
  struct evidence first = {0};
  struct evidence second = {0};
  struct budget budget = session->budget;
  session->budget = (struct budget){0}; // both runs are needed
  free(run_in_place(session, &(struct sequence){twice, 1}, NULL, &first));
  free(run_in_place(session, &(struct sequence){twice, 2}, NULL, &second));
  session->budget = budget;
  bool learnt = true;
  for (int stream = 0; stream < STREAMS; stream++) {
    struct bytes whole = first.output[stream];
    struct bytes rest = second.output[stream];
    struct bytes *prelude = &session->target.prelude[stream];
    if (prelude->data) continue;
    if (first.status == 0 && second.status == 0 && whole.size < CAPTURE_HEAD &&
        ends_with(whole, rest))
      *prelude = copy_bytes(whole.data, whole.size - rest.size);
    else
      learnt = false;
  }
  evidence_free(&first);
  evidence_free(&second);
  return learnt;
}

static bool may_attempt(const struct session *session, size_t attempt) {
  return attempt < session->corpus.count && attempt < PRELUDE_ATTEMPTS &&
         !(attempt && budget_is_spent(&session->budget));
}

// A target that rolls its files back shows them itself.
static bool must_hear_of_files(const struct session *session) {
  return !(session->ignored & ASPECT(FILES)) && !session->target.watch.shown;
}

static void learn_set_up(struct session *session) {
  for (size_t i = 0; !target_is_daemon() && may_attempt(session, i); i++)
    if (learn_prelude_from(session, session->corpus.items[i])) break;
  session->target.is_heard = must_hear_of_files(session);
  for (size_t i = 0; must_hear_of_files(session) && may_attempt(session, i); i++)
    if (find_set_up_files(session, session->corpus.items[i])) break;
  session->target.is_heard = false;
}

static void keep_only(struct session *session, bool (*was_reached)(const struct input *)) {
  struct sequence kept = {0};
  for (size_t i = 0; i < session->corpus.count; i++) {
    struct input *input = session->corpus.items[i];
    sequence_add(was_reached(input) ? &kept : &session->not_reached, input);
  }
  sequence_free(&session->corpus);
  session->corpus = kept;
}

static bool has_expectation(const struct input *input) {
  return input->expected.status != NOT_MADE;
}

static bool has_run_in_place(const struct input *input) { return input->has_run_in_place; }

// This pass also finds the files that the target writes. Returns the inputs that ended in time.
static struct sequence learn_expectations(struct session *session) {
  struct sequence ending = {0};
  session->target.is_heard = must_hear_of_files(session);
  struct result *results =
      run_expected(session, &session->corpus, "step 1 of 4, under the fork server", NULL);
  session->target.is_heard = false;
  for (size_t i = 0; i < session->corpus.count; i++) {
    struct input *input = session->corpus.items[i];
    input->expected = results[i];
    if (results[i].status == TIMED_OUT)
      input->limit_ms = (input->limit_ms + HANG_DIVISOR - 1) / HANG_DIVISOR;
    else if (has_expectation(input))
      sequence_add(&ending, input);
  }
  free(results);
  keep_only(session, has_expectation);
  return ending;
}

// The first input runs once more at the end, so that a log shows as one even in a tiny corpus.
static void find_unstable(struct session *session, const struct sequence *ending) {
  struct sequence runs = {0};
  sequence_extend(&runs, ending, 0, ending->count);
  if (ending->count) sequence_add(&runs, ending->items[0]);
  check_stability(session, &runs, "step 2 of 4, under the fork server again");
  sequence_free(&runs);
}

// The runtime keeps a snapshot after a prefix of messages only once enough runs in a row have
// shared it. So each input takes turns with the next, with which it has most in common.
static void add_sorted_pass(struct session *session, struct sequence *inputs) {
  const struct stats *probed = &session->stats;
  bool has_messages = stats_count(probed, "cache_hits") || stats_count(probed, "cache_misses");
  sequence_sort(inputs);
  for (size_t i = 0; i < inputs->count; i++) {
    struct input *input = inputs->items[i];
    struct input *next = inputs->items[i + 1 < inputs->count ? i + 1 : i];
    size_t turns = LEAST_TURNS + SPARE_TURNS / (inputs->count + SMALL_CORPUS);
    if (!has_messages || input->content.data[0] != next->content.data[0]) turns = 0;
    sequence_add(&session->plan, input);
    for (size_t turn = 0; turn < turns; turn++) {
      sequence_add(&session->plan, next);
      sequence_add(&session->plan, input);
    }
  }
}

// Hangs are costly, so they take part in the first pass only.
static void make_plan(struct session *session, struct sequence *ending, uint64_t *random) {
  struct sequence *plan = &session->plan;
  sequence_extend(plan, &session->corpus, 0, session->corpus.count);
  sequence_shuffle(plan, random);
  do {
    sequence_shuffle(ending, random);
    sequence_extend(plan, ending, 0, ending->count);
  } while (ending->count && plan->count < LEAST_SHUFFLED_RUNS);
  add_sorted_pass(session, ending);
}

static void run_plan(struct session *session) {
  struct result *results = run_and_count(session, &session->plan, "step 3 of 4, in place");
  while (results[session->plan.count - 1].status == NOT_MADE) session->plan.count--;
  for (size_t i = 0; i < session->plan.count; i++) {
    struct input *input = session->plan.items[i];
    input->has_run_in_place = true;
    unsigned aspects = deviation(session, input, &results[i]);
    if (aspects && !input->differed) {
      input->position = i;
      input->timed_out_in_place = results[i].status == TIMED_OUT;
    }
    input->differed |= aspects;
  }
  free(results);
  keep_only(session, has_run_in_place);
}

bool survey(struct session *session) {
  for (size_t i = 0; i < session->corpus.count; i++)
    session->corpus.items[i]->limit_ms = session->target.timeout_ms;
  if (!probe(session)) return false;
  uint64_t random = session->seed;
  // If time runs short, the inputs that were reached are then a fair sample.
  if (session->budget.seconds) sequence_shuffle(&session->corpus, &random);
  budget_allow(&session->budget, SET_UP_SHARE);
  settle_warm_up(session);
  budget_allow(&session->budget, SET_UP_SHARE);
  if (session->target.closurex.persistent || target_is_daemon()) learn_set_up(session);
  budget_allow(&session->budget, EXPECTATIONS_SHARE);
  struct sequence ending = learn_expectations(session);
  sequence_shuffle(&ending, &random);
  budget_allow(&session->budget, STABILITY_SHARE);
  find_unstable(session, &ending);
  make_plan(session, &ending, &random);
  sequence_free(&ending);
  budget_allow(&session->budget, PLAN_SHARE);
  run_plan(session);
  return true;
}
