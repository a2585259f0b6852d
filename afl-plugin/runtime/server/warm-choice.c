/* When an errand is due. One slow run may only mean a busy machine, so an input is judged by its
 * quickest of several. afl-fuzz repeats every input that shows new code, as a set-up does.
 *
 * No errand comes between two runs of one input, or afl-fuzz would take the change for instability.
 */
#include "afl-plugin/runtime/server/warm-up.h"

extern void __sanitizer_set_report_fd(void *fd) __attribute__((weak));

enum {
  /* A run that is quicker is cheap. Ending the threads that one has left costs as much again, and
   * a sanitizer's own first use takes long. */
  SLOW_WITH_THREADS = 40,
  SLOW = 250,
  SLOW_WITH_SANITIZER = 1500,
  FAULT_MICROS = 5, /* which a new runner pays, and a warm-up would not spare it */
  MOST_FAULT_MICROS = 1000,
  REPEATS = 3,
  ENDLESS_REPEATS = 64,
  STREAK = 16,
  TRIAL_SHARE = 50, /* of the time, for trials that come to nothing */
  COLD_SHARE = 20,
  /* A crash that needs the warm-up adds the first, and a run without one takes away 1. */
  SUSPICIOUS_CRASH = 4,
  TOO_SUSPICIOUS = 12,
  MOST_CREDIT = 10000000,
  DEBT_REBUILDS = 32,
};

static uint64_t hash_of(struct bytes bytes) {
  uint64_t hash = bytes.size;
  for (size_t i = 0; i < bytes.size; i++) hash = (hash ^ bytes.start[i]) * 0x100000001b3;
  return hash;
}

static bool is_banned(const struct warm_up *self, struct bytes input) {
  uint64_t hash = self->banned_count ? hash_of(input) : 0;
  for (unsigned i = 0; i < self->banned_count; i++)
    if (self->banned[i] == hash) return true;
  return false;
}

void warm_up_stop(const char *why) {
  struct warm_up *self = warm_up();
  self->set.count = 0;
  self->is_choosing = self->wants_pipe = false;
  cx_format(self->obstacle, "%s", why);
}

static void drop_set(struct warm_up *self) {
  for (unsigned i = 0; i < self->set.count; i++)
    self->banned[self->banned_count++] = hash_of(warm_set_input(&self->set, i));
  self->set.count = self->suspicion = 0;
  self->next_entry = self->credit = 0;
  if (++self->dropped_sets == MOST_DROPPED_SETS)
    warm_up_stop("after each warm-up that was tried, many runs crashed or needed a new process");
}

static void copy_sample(struct sample *to, const struct sample *from) {
  cx_copy(to->bytes, from->bytes, to->size = from->size);
}

/* The costliest input waits for its trial. What afl-fuzz has spent on repeating it pays for that.
 */
static void nominate(struct warm_up *self) {
  bool is_typical = self->repeats.runs < REPEATS;
  if (is_typical && self->streak.runs < STREAK) return;
  struct series series = is_typical ? self->streak : self->repeats;
  if (is_typical) self->streak = (struct series){0};
  bool is_full = self->set.count >= self->most || !warm_set_has_room(&self->set, self->recent.size);
  if (series.quickest < self->candidate_micros || !self->most ||
      (is_full && !(is_typical && self->set.count == MOST_WARM_UPS)) ||
      is_banned(self, bytes_of(&self->recent)))
    return;
  if (!is_typical) self->next_trial -= series.quickest * series.runs / 2 * TRIAL_SHARE;
  self->candidate_micros = series.quickest;
  self->least_gain = self->slow / 2;
  self->is_typical = is_typical;
  copy_sample(&self->candidate, &self->recent);
}

/* Returns whether this input is known to differ from the last, or there is no end to its repeats.
 */
static bool take_in(struct warm_up *self) {
  const struct sample *now = &self->request;
  bool knew = self->knows_recent;
  if (!(self->knows_recent = feed_look(&self->request))) return false;
  bool is_same = knew && now->size == self->recent.size &&
                 cx_common(now->bytes, self->recent.bytes, now->size) == now->size;
  self->same_inputs = is_same ? self->same_inputs + 1 : 0;
  if (is_same && self->same_inputs < ENDLESS_REPEATS) return false;
  if (knew) nominate(self);
  self->repeats = (struct series){0};
  copy_sample(&self->recent, now);
  return knew;
}

static enum errand errand_due(const struct warm_up *self) {
  if (!self->candidate_micros && !self->set.count) return ERRAND_NONE;
  int64_t now = cx_micros();
  if (self->candidate_micros && now >= self->next_trial) return ERRAND_TRIAL;
  bool finds_crashes = server()->settings.fuzzer.role != SERVER_CMPLOG;
  return self->set.count && finds_crashes && now >= self->next_cold ? ERRAND_COLD_ENTRY
                                                                    : ERRAND_NONE;
}

bool warm_up_needs_errand(void) {
  struct warm_up *self = warm_up();
  if (!self || !self->is_choosing || self->has_considered) return false;
  self->has_considered = true;
  self->wants_pipe = false;
  if (self->pair == PAIR_RUNNING) {
    self->suspicion += SUSPICIOUS_CRASH;
    self->next_cold = 0;
  }
  self->pair = PAIR_NONE;
  if (!self->is_watching && !errand_due(self)) return self->knows_recent = false;
  bool is_new = take_in(self);
  enum errand due = errand_due(self);
  if (!due) return false;
  self->wants_pipe = wire_uses_futex() && (is_new || due == ERRAND_TRIAL);
  if (!is_new || wire_has_announced()) return false;
  self->wants_pipe = false;
  self->errand_start = cx_micros();
  self->has_grown = false;
  if (self->suspicion >= TOO_SUSPICIOUS) {
    drop_set(self);
    due = ERRAND_NONE;
  }
  self->errand = self->last_errand = due;
  return true;
}

/* An errand's cost includes making the snapshot again. */
static void pay_for_errand(struct warm_up *self, int64_t now) {
  int64_t cost = now - self->errand_start;
  self->rebuild_micros = now - plan()->child_start;
  if (self->last_errand == ERRAND_TRIAL && !self->has_grown)
    self->next_trial = CX_MAX(self->next_trial, self->errand_start) + cost * TRIAL_SHARE;
  else if (self->last_errand != ERRAND_TRIAL || self->set.count == 1)
    self->next_cold = now + cost * COLD_SHARE;
  self->errand_start = 0;
}

/* A snapshot that is tied to its process is lost with each runner, and the set is run again. */
static void pay_for_run(struct warm_up *self, bool is_first) {
  bool was_rebuilt = is_first && plan()->child == CHILD_RUNNER;
  int64_t cost = was_rebuilt ? self->run_start - plan()->child_start : 0;
  self->credit = CX_MIN(self->credit + self->slowest - cost, (int64_t)MOST_CREDIT);
  if (!was_rebuilt || self->credit > -DEBT_REBUILDS * cost) return;
  self->suspicion = TOO_SUSPICIOUS + 1; /* the run that follows may take one away */
  self->next_cold = 0;
}

static int64_t count_faults(void) {
  struct rusage usage = {0};
  cx_sys(getrusage, RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

void warm_up_run_begins(bool is_first) {
  struct warm_up *self = warm_up();
  if (!self || !self->is_choosing) return;
  self->has_considered = self->is_unproven = false;
  if (self->pair == PAIR_AHEAD) self->pair = PAIR_RUNNING;
  self->run_faults = is_first ? count_faults() : -1;
  self->run_start = cx_micros();
  if (self->errand_start)
    pay_for_errand(self, self->run_start);
  else if (self->set.count)
    pay_for_run(self, is_first);
}

static void extend(struct series *series, int64_t micros) {
  series->quickest = series->runs++ ? CX_MIN(series->quickest, micros) : micros;
}

void warm_up_run_ends(void) {
  struct warm_up *self = warm_up();
  if (!self || !self->run_start) return;
  int64_t micros = cx_micros() - self->run_start;
  self->run_start = 0;
  if (self->pair == PAIR_RUNNING && self->suspicion) self->suspicion--;
  self->pair = PAIR_NONE;
  if (self->run_faults >= 0) {
    int64_t for_faults = (count_faults() - self->run_faults) * FAULT_MICROS;
    micros -= CX_MIN(for_faults, (int64_t)MOST_FAULT_MICROS);
  }
  self->slow = __sanitizer_set_report_fd ? SLOW_WITH_SANITIZER : SLOW;
  if (cx_run_has_new_threads()) self->slow = SLOW_WITH_THREADS;
  self->is_watching = micros >= self->slow;
  if (!self->is_watching || !self->knows_recent) {
    self->repeats.runs = self->streak.runs = 0;
    return;
  }
  extend(&self->repeats, micros);
  extend(&self->streak, micros);
}
