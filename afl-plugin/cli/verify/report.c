// Draws the conclusion of `closurex verify`, and gathers the findings as JSON.
#include "afl-plugin/cli/verify/report.h"

#include <stdlib.h>

#include "afl-plugin/cli/common/json_fields.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/verify/contrast.h"
#include "afl-plugin/cli/verify/survey.h"

static const char *const verdict_names[VERDICTS] = {"same", "different", "unstable", "unconfirmed",
                                                    "unexamined"};

struct tally {
  size_t verdicts[VERDICTS];
  size_t hangs;   // of those that are the same
  bool all_alike; // several inputs, and nothing to tell their runs apart
};

static struct tally take_tally(const struct sequence *corpus) {
  struct tally tally = {.all_alike = corpus->count > 1};
  for (size_t i = 0; i < corpus->count; i++) {
    const struct input *input = corpus->items[i];
    enum verdict verdict = input_verdict(input);
    tally.verdicts[verdict]++;
    if (verdict == SAME && input->expected.status == TIMED_OUT) tally.hangs++;
    if (compare_results(&corpus->items[0]->expected, &input->expected)) tally.all_alike = false;
  }
  return tally;
}

#define STEADYING "leave out what varies with --ignore or --ignore-file, or set CLOSUREX_SEED"

// NULL if some runs began where another had been undone.
static char *doubt_about_restoring(const struct session *session) {
  const struct stats *stats = &session->stats;
  const char *why = stats_text(stats, "mode_reason");
  const char *cure = stats_text(stats, "mode_cure");
  if (fell_back(session))
    return format("the target fell back to forking%s%s%s%s", *why ? ": " : "", why,
                  *cure ? "; " : "", cure);
  if (session->plan.count == 1)
    return copy_string("there was time for only one run in place; raise --budget");
  if (stats_count(stats, "runs") && !stats_count(stats, "runs_in_place"))
    return format("no run was restored in place, so restoring was not tested; each needed a new "
                  "process (%s). 'closurex status' on a campaign gives the cure",
                  stats_text(stats, "replaced_by"));
  return NULL;
}

// NULL if the inputs that were the same show that restoring works.
static char *reason_for_doubt(const struct session *session, const struct tally *tally) {
  size_t inputs = session->corpus.count;
  size_t unsteady = tally->verdicts[UNSTABLE] + tally->verdicts[UNCONFIRMED];
  if (tally->hangs == inputs && !fell_back(session))
    return copy_string("nothing was compared, because every input timed out; raise -t");
  char *doubt = doubt_about_restoring(session);
  if (doubt) return doubt;
  if (tally->verdicts[UNEXAMINED] && budget_is_spent(&session->budget))
    return copy_string("some inputs differed, and time ran out before that was confirmed; raise "
                       "--budget");
  if (tally->verdicts[UNEXAMINED])
    return copy_string("too many inputs differed now and then to examine them all; try fewer");
  if (tally->verdicts[SAME] <= tally->hangs)
    return copy_string("nothing was compared in full, because no input ran to its end with a "
                       "steady result; " STEADYING);
  if (2 * unsteady > inputs)
    return format("%zu of %zu inputs gave no steady result; " STEADYING, unsteady, inputs);
  return NULL;
}

static json_t *list_aspects(unsigned aspects) {
  json_t *names = json_array();
  for (int aspect = 0; aspect < ASPECTS; aspect++)
    if (aspects & ASPECT(aspect)) json_array_append_new(names, json_string(aspect_names[aspect]));
  return names;
}

static json_t *list_differences(const struct session *session) {
  json_t *list = json_array();
  for (size_t i = 0; i < session->difference_count; i++) {
    const struct difference *difference = &session->differences[i];
    json_t *after = json_array();
    for (size_t step = 0; step < difference->after.count; step++)
      json_array_append_new(after, json_text(difference->after.items[step]->path));
    json_t *what = json_array();
    for (int aspect = 0; aspect < ASPECTS; aspect++)
      if (difference->aspects & ASPECT(aspect))
        json_array_append_new(what, contrast(session, difference, aspect));
    json_array_append_new(list,
                          json_pack("{so so so sb sb}", "input", json_text(difference->input->path),
                                    "what", what, "after", after, "shortest", difference->shortest,
                                    "by_build", difference->by_build));
  }
  return list;
}

static json_t *list_doubts(const struct input *input, enum verdict verdict) {
  if (verdict != UNSTABLE) return list_aspects(input->differed & ~input->unstable);
  if (input->near_timeout) return json_pack("[s]", "timeout");
  return list_aspects(input->unstable & ASPECT(OUTCOME) ? ASPECT(OUTCOME) : input->unstable);
}

static json_t *list_apart(const struct sequence *corpus) {
  json_t *list = json_array();
  for (size_t i = 0; i < corpus->count; i++) {
    const struct input *input = corpus->items[i];
    enum verdict verdict = input_verdict(input);
    if (verdict == SAME || verdict == DIFFERENT) continue;
    json_array_append_new(list, json_pack("{so ss so}", "input", json_text(input->path), "verdict",
                                          verdict_names[verdict], "aspects",
                                          list_doubts(input, verdict)));
  }
  return list;
}

static json_t *describe_runtime(const struct stats *stats) {
  static const char *const texts[] = {"mode", "input", "snapshot", "snapshot_reason"};
  static const char *const counts[] = {"runs", "runs_in_place", "cache_hits", "warm_up_inputs"};
  json_t *object = json_object();
  for (size_t i = 0; i < COUNT_OF(texts); i++)
    json_object_set_new(object, texts[i], json_text(stats_text(stats, texts[i])));
  for (size_t i = 0; i < COUNT_OF(counts); i++)
    json_object_set_new(object, counts[i], json_count(stats_count(stats, counts[i])));
  return object;
}

static json_t *list_sorted(struct strings *names) {
  json_t *list = json_array();
  strings_sort(names);
  for (size_t i = 0; i < names->count; i++) json_array_append_new(list, json_text(names->items[i]));
  strings_free(names);
  return list;
}

static json_t *describe_files(const struct watch *watch) {
  struct strings compared = {0};
  struct strings unstable = {0};
  struct strings set_up = {0};
  for (const struct known_file *file = watch->files; file; file = file->next) {
    if (file->is_set_up)
      strings_add(&set_up, copy_string(file->name));
    else if (file->is_written)
      strings_add(file->is_unstable ? &unstable : &compared, copy_string(file->name));
  }
  return json_pack("{so so so}", "compared", list_sorted(&compared), "unstable",
                   list_sorted(&unstable), "set_up", list_sorted(&set_up));
}

static void add_counts(json_t *report, const struct session *session, const struct tally *tally) {
  json_object_set_new(report, "inputs", json_count(session->corpus.count));
  for (int verdict = 0; verdict < VERDICTS; verdict++)
    json_object_set_new(report, verdict_names[verdict], json_count(tally->verdicts[verdict]));
  json_object_set_new(report, "hangs", json_count(tally->hangs));
  json_object_set_new(report, "skipped", json_count(session->skipped));
  json_object_set_new(report, "not_reached", json_count(session->not_reached.count));
  json_object_set_new(report, "all_alike", json_boolean(tally->all_alike));
}

json_t *make_report(const struct session *session, bool surveyed, enum conclusion *conclusion) {
  static const char *const results[] = {"same", "different", "inconclusive"};
  static const char *const layouts[] = {"inherited", "fixed", "unfixable"};
  struct tally tally = surveyed ? take_tally(&session->corpus) : (struct tally){0};
  char *doubt = session->difference_count ? NULL : reason_for_doubt(session, &tally);
  *conclusion = doubt ? INCONCLUSIVE : ALL_SAME;
  if (session->difference_count) *conclusion = SOME_DIFFERENT;
  json_t *report =
      json_pack("{si ss so so so so so}", "format_version", 1, "result", results[*conclusion],
                "reason", json_text(doubt), "target", json_text(session->target.closurex.path),
                "reference", json_text(session->target.reference.path), "seed",
                json_count(session->seed), "ignored", list_aspects(session->ignored));
  free(doubt);
  json_object_set_new(report, "addresses", json_string(layouts[session->target.layout]));
  json_object_set_new(report, "budget",
                      session->budget.seconds ? json_count(session->budget.seconds) : json_null());
  add_counts(report, session, &tally);
  json_object_set_new(report, "runtime", describe_runtime(&session->stats));
  json_object_set_new(report, "files", describe_files(&session->target.watch));
  json_object_set_new(report, "differences", list_differences(session));
  json_object_set_new(report, "apart", list_apart(&session->corpus));
  return report;
}
