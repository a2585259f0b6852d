// The crash and hang files of a campaign, and the verdict on each.
#include "afl-plugin/cli/triage/campaign/findings.h"

#include <stdlib.h>
#include <string.h>

#include "afl-plugin/cli/common/fail.h"
#include "afl-plugin/cli/common/text.h"
#include "afl-plugin/cli/triage/campaign/workers.h"
#include "afl-plugin/cli/triage/crash/outcome.h"
#include "afl-plugin/cli/triage/crash/signature.h"
#include "afl-plugin/cli/triage/values.h"

struct batch {
  const struct finding **waiting;
  const struct journal *journal;
};

void add_finding(struct findings *findings, const char *path, const struct setup *setup,
                 struct warm_setups warm) {
  char *digest = digest_file(path);
  findings->items = reallocate(findings->items, findings->count + 1, sizeof *findings->items);
  const char *id = warm.count ? warm.items[0].id : setup->id;
  findings->items[findings->count++] =
      (struct finding){.path = path,
                       .setup = setup,
                       .warm = warm,
                       .key = digest ? format("%.16s-%s", id, digest) : NULL};
  free(digest);
}

static json_t *unknown(const char *reason) {
  return json_pack("{ssso}", "status", NOT_KNOWN, "reason", json_text(reason));
}

static json_t *verdict_on_crash(const struct setup *setup, const struct outcome *outcome,
                                bool pinned) {
  if (setup->seed_hash && has_hash(outcome, setup->seed_hash))
    return unknown(text_is(outcome->crash, "kind", HANG) ? "the seed hangs in the same way here"
                                                         : "the seed crashes in the same way here");
  // Older sanitizers cannot start under some random layouts.
  if (!pinned && !*crash_function(outcome->crash) && text_is(outcome->crash, "kind", "SEGV"))
    return unknown("it crashed only with ASLR on, and outside the program's code");
  return json_pack("{sssOsb}", "status", REPRODUCED, "crash", outcome->crash, "pinned", pinned);
}

static json_t *verdict_on_survival(const struct setup *setup, const char *ending) {
  if (!setup->obstacle) return json_pack("{ssss}", "status", NOT_REPRODUCED, "reason", ending);
  return unknown("it did not crash, but the sandbox changes how the seed ends");
}

// Runs it until it crashes, five times at most. Adds to `*runs`.
static json_t *try_recipe(const struct setup *setup, const char *path, bool pinned, int *runs) {
  json_t *verdict = NULL;
  for (int tries = 1; !verdict; tries++, ++*runs) {
    struct outcome outcome = try_input(pinned ? &setup->pinned : &setup->unpinned, path);
    if (outcome.ending == CRASH)
      verdict = verdict_on_crash(setup, &outcome, pinned);
    else if (outcome.ending == UNKNOWN)
      verdict = unknown(outcome.reason);
    else if (tries == TRIES / 2)
      verdict = verdict_on_survival(setup, outcome.reason);
    outcome_free(&outcome);
  }
  return verdict;
}

// Alone first, then after each set of warm-up inputs; each pinned, and then not.
static json_t *reach_verdict(const struct finding *finding) {
  int runs = 0;
  json_t *verdict = NULL;
  for (size_t way = 0;
       way < 2 * (finding->warm.count + 1) && !text_is(verdict, "status", REPRODUCED); way++) {
    const struct setup *setup = way < 2 ? finding->setup : &finding->warm.items[way / 2 - 1];
    json_t *next = try_recipe(setup, finding->path, way % 2 == 0, &runs);
    json_object_set_new(next, "setup", json_string(setup->id));
    bool says_more = !verdict || !text_is(next, "status", NOT_REPRODUCED);
    json_decref(says_more ? verdict : next);
    if (says_more) verdict = next;
  }
  json_object_set_new(verdict, "runs", json_integer(runs));
  return verdict;
}

static void examine(size_t index, void *context) {
  const struct batch *batch = context;
  json_t *verdict = reach_verdict(batch->waiting[index]);
  json_object_set_new(verdict, "key", json_string(batch->waiting[index]->key));
  journal_append(batch->journal, verdict);
  json_decref(verdict);
}

// The hash becomes the name of a folder.
static bool is_reproduced(const json_t *verdict) {
  const char *hash = text_at(json_object_get(verdict, "crash"), "stack_hash");
  return text_is(verdict, "status", REPRODUCED) && *hash && !hash[strspn(hash, "0123456789abcdef")];
}

static bool is_settled(const json_t *verdict) {
  return is_reproduced(verdict) || text_is(verdict, "status", NOT_REPRODUCED);
}

void examine_findings(struct findings *findings, const struct journal *journal, int workers) {
  struct batch batch = {allocate(findings->count + 1, sizeof(void *)), journal};
  json_t *known = read_journal(journal);
  json_t *planned = json_object();
  size_t count = 0;
  size_t resumed = 0;
  for (size_t i = 0; i < findings->count; i++) {
    const char *key = findings->items[i].key;
    if (!key || json_object_get(planned, key)) continue;
    if (is_settled(json_object_get(known, key))) {
      resumed++;
    } else {
      json_object_set_new(planned, key, json_true());
      batch.waiting[count++] = &findings->items[i];
    }
  }
  if (resumed) notice("%zu of %zu crashes were run earlier", resumed, findings->count);
  run_jobs("running crashes", count, workers, examine, &batch);
  json_decref(known);
  known = read_journal(journal);
  for (size_t i = 0; i < findings->count; i++) {
    struct finding *finding = &findings->items[i];
    finding->verdict = finding->key ? json_incref(json_object_get(known, finding->key))
                                    : unknown("the file cannot be read");
    if (!finding->verdict) finding->verdict = unknown("triage failed while running it");
    for (size_t j = 0; j < finding->warm.count; j++)
      if (text_is(finding->verdict, "setup", finding->warm.items[j].id))
        finding->setup = &finding->warm.items[j];
  }
  json_decref(known);
  json_decref(planned);
  free(batch.waiting);
}

void forget_failures(const struct journal *journal) {
  json_t *verdicts = read_journal(journal);
  json_t *kept = json_object();
  for (void *at = json_object_iter(verdicts); at; at = json_object_iter_next(verdicts, at))
    if (is_reproduced(json_object_iter_value(at)))
      json_object_set(kept, json_object_iter_key(at), json_object_iter_value(at));
  if (json_object_size(kept) < json_object_size(verdicts)) rewrite_journal(journal, kept);
  json_decref(kept);
  json_decref(verdicts);
}

bool is_hang_file(const struct finding *finding) { return finding->setup->pinned.hangs_count; }

json_t *crash_of(const struct finding *finding) {
  return is_reproduced(finding->verdict) ? json_object_get(finding->verdict, "crash") : NULL;
}
