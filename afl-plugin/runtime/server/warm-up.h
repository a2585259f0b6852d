/* Warm-up inputs: what a harness sets up on first use becomes part of the snapshot.
 *
 * Runs are timed (warm-choice.c). Now and then the snapshot is given up for an errand, which a
 * child of the origin does before the fuzzer has a pid, and so unseen and untimed (warm-up.c):
 *   a trial     runs a slow input twice. If the second time is far quicker, it joins the set;
 *   a cold run  runs an input with no warm-up, to find bugs in the first use (cold-runs.c).
 * The child after that runs the set, and takes the snapshot where the next iteration begins. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_WARM_UP_H
#define AFL_PLUGIN_RUNTIME_SERVER_WARM_UP_H

#include "afl-plugin/runtime/server/server.h"
#include "afl-plugin/runtime/server/warm-set.h"

enum errand { ERRAND_NONE, ERRAND_TRIAL, ERRAND_COLD_ENTRY, ERRAND_COLD_REQUEST };

enum { MOST_DROPPED_SETS = 3 };

/* Consecutive runs that were all slow. */
struct series {
  unsigned runs;
  int64_t quickest;
};

/* Shared. Times are in microseconds. */
struct warm_up {
  bool is_choosing;    /* the set may still change */
  bool has_considered; /* this request */
  bool is_watching, knows_recent, wants_pipe;
  int64_t run_start, run_faults, slow; /* the last is the latest run's threshold */
  struct series repeats, streak;       /* of one input; of any */
  unsigned same_inputs;
  unsigned most; /* inputs that the harness's loop count allows */

  int64_t candidate_micros; /* or 0 if there is none */
  int64_t least_gain, slowest;
  bool is_typical; /* the candidate stands for a streak */
  int64_t next_trial, next_cold;
  int64_t credit; /* what the set has spared runs, less what running it again has cost */

  enum errand errand, last_errand;
  int64_t errand_start, rebuild_micros, first_micros, second_micros;
  _Atomic int64_t deadline; /* of an unseen iteration, or 0 */
  bool has_swapped, has_finished, was_cut_off, is_unproven, has_grown;
  char obstacle[256];
  struct stat outputs[2]; /* the standard output and error that the fuzzer gave */

  /* After a cold run that went well, the same input runs warm. */
  enum { PAIR_NONE, PAIR_AHEAD, PAIR_RUNNING } pair;
  unsigned suspicion, dropped_sets, banned_count;
  uint64_t banned[MOST_DROPPED_SETS * MOST_WARM_UPS];
  uint64_t next_entry, cold_runs, cold_crashes;

  struct warm_set set;
  struct sample request, recent, candidate, entry;
};

/* Null if the target is no persistent harness, or gets no warm-up. */
static inline struct warm_up *warm_up(void) { return server()->warm_up; }

static inline bool warm_up_is_held(void) { return warm_up() && warm_up()->set.count; }

/* ---- warm-up.c ---- */

/* In the origin: after the handshake; before each child; at each tick; after each child. */
void warm_up_prepare(void);
void warm_up_plan_child(void);
bool warm_up_is_overdue(void);
void warm_up_child_has_ended(int wait_status);
/* In a child that has run the set, and cannot be frozen. */
_Noreturn void warm_up_refuse(const char *why);

/* ---- warm-choice.c ---- */

/* Before a run: whether an errand must come first. */
bool warm_up_needs_errand(void);
/* Whether this run must end its runner: under the futex protocol, only a new runner's request
 * leaves time for an errand. */
static inline bool warm_up_ends_runner(void) { return warm_up() && warm_up()->wants_pipe; }
void warm_up_run_begins(bool is_first);
/* In the program, if the run comes to the end of its iteration. */
void warm_up_run_ends(void);
/* Gives up the set for good, and keeps the reason for the user. */
void warm_up_stop(const char *why);

/* ---- cold-runs.c ---- */

/* Loads the next queue entry that has had no cold run. */
bool cold_take_entry(struct sample *entry);
void cold_save_crash(const struct sample *entry, int wait_status);

/* ---- warm-alone.c: CLOSUREX_WARM_UP with no fuzzer ---- */

void warm_alone_prepare(const struct settings *settings);

#endif
