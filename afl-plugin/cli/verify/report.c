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

// NULL if the inputs that were the same show that restoring works.
static char *reason_for_doubt(const struct session *session, const struct tally *tally) {
  const char *why = stats_text(&session->stats, "mode_reason");
  const char *cure = stats_text(&session->stats, "mode_cure");
  if (fell_back(session))
    return format("the target fell back to forking%s%s%s%s", *why ? ": " : "", why,
                  *cure ? "; " : "", cure);
  if (tally->verdicts[UNEXAMINED])
    return copy_string("too many inputs differed now and then to examine them all; try fewer");
  if (tally->verdicts[SAME] > tally->hangs) return NULL;
  if (tally->hangs == session->corpus.count)
    return copy_string("nothing was compared, because every input timed out; raise -t");
  return copy_string("nothing was compared in full, because no input ran to its end with a steady "
                     "result; leave out what varies with --ignore, or set CLOSUREX_SEED");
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
  static const char *const counts[] = {"runs", "runs_in_place", "cache_hits"};
  json_t *object = json_object();
  for (size_t i = 0; i < COUNT_OF(texts); i++)
    json_object_set_new(object, texts[i], json_text(stats_text(stats, texts[i])));
  for (size_t i = 0; i < COUNT_OF(counts); i++)
    json_object_set_new(object, counts[i], json_count(stats_count(stats, counts[i])));
  return object;
}

static void add_counts(json_t *report, const struct session *session, const struct tally *tally) {
  json_object_set_new(report, "inputs", json_count(session->corpus.count));
  for (int verdict = 0; verdict < VERDICTS; verdict++)
    json_object_set_new(report, verdict_names[verdict], json_count(tally->verdicts[verdict]));
  json_object_set_new(report, "hangs", json_count(tally->hangs));
  json_object_set_new(report, "skipped", json_count(session->skipped));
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
  add_counts(report, session, &tally);
  json_object_set_new(report, "runtime", describe_runtime(&session->stats));
  json_object_set_new(report, "differences", list_differences(session));
  json_object_set_new(report, "apart", list_apart(&session->corpus));
  return report;
}
