/* The state of the fork server that does not fork. docs/architecture.md has the whole picture. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_SERVER_H
#define AFL_PLUGIN_RUNTIME_SERVER_SERVER_H

#include "afl-plugin/runtime/server/settings.h"

enum { TICK_MICROS = 2000 }; /* the longest that a run goes before the fuzzer's timer starts */

/* What has become of the origin's latest child. */
enum child {
  CHILD_STARTING, /* on its way to a snapshot; the fuzzer has no pid yet */
  CHILD_TRACED,   /* the same, and nothing that it has done can be seen from outside */
  CHILD_UNSEEN,   /* runs warm-up inputs or an errand; the fuzzer has no pid yet */
  CHILD_KEEPER,
  CHILD_RUNNER,    /* has taken a snapshot that only its own process can serve */
  CHILD_ORDINARY,  /* an ordinary forked run */
  CHILD_LINGERING, /* the same as the next, but its process stays for the sake of others */
  CHILD_RETREATED, /* has ended on purpose; the request is still to be served */
};

/* Why the runner has ended, if it did so by choice and between runs. */
enum farewell { FAREWELL_NONE, FAREWELL_MOVE, FAREWELL_CLOSED };

struct seal_account {
  int64_t credit;
  unsigned pause, next_pause; /* in runs */
};

/* See account.h. Times are in microseconds. */
struct account {
  int64_t fork_micros, startup_micros, fault_micros; /* what a forked run pays, and we do not */
  int64_t run_start;                                 /* then that of its restore */
  bool has_run_ended;
  int64_t watched_micros; /* that have been charged */
  /* Restoring against a new runner for each run. */
  int64_t debt;
  uint64_t single_runs, next_single_runs, paying_runs;
  bool was_single_run;
  /* All that we do against forking from the origin. */
  int64_t loss, forks_until, next_stint;
};

struct plan {
  _Atomic(enum child) child;
  enum farewell farewell;
  bool forking;               /* for good, because of `obstacle` */
  struct cx_outcome obstacle; /* or, with CX_FAIL, why the campaign ends */
  const char *personal;       /* why the snapshot is tied to its process, or null */
  size_t kept_threads;
  bool awaits_loop, has_busy_threads;
  bool stay_at_origin, stops_at_time, stops_at_random, stays_impersonal, ends_before_input;
  bool ages; /* the snapshot may hold random bits, and is good until `expiry` */
  unsigned call_limit, missed_loops, missed_threads, lost_keepers;
  int64_t child_start, expiry, lifetime;
  int64_t renewal; /* when kept threads have used half their time to a deadline, or 0 */
  uint64_t lost_start_ups;
  uint64_t runs_before, lost_to_calls; /* before this snapshot; since it */
  struct account account;
  struct seal_account seals;
  char place[8], why_there[300], why_limited[200], in_the_way[400];
};

struct tally {
  uint64_t sealed, seals_broken, quiet;
  uint64_t in_place, replaced, forked, snapshots, cache_hits, cache_misses;
  uint64_t truly_forked; /* from the origin */
  uint64_t never_read;   /* runs that are known not to have used their input */
  bool input_was_read;
  int64_t program_micros, restoring_micros, new_process_micros, forked_micros;
  uint64_t replaced_by[CX_CAUSE_COUNT];
};

/* Private to each process. */
struct server {
  struct plan *plan;   /* shared */
  struct tally *tally; /* shared */
  struct prefix *prefix;
  struct sealing *sealing;
  struct warm_up *warm_up; /* shared */
  struct {
    unsigned iterations;
    int64_t start;
    bool has_read;
  } unseen;

  bool is_forking, has_fallen_back, may_have_marked_input, has_named_listener;
  int watchdog; /* a timer's id, or -1 */
  int64_t watchdog_due;
  long threads_lost;
  pid_t origin;
  uint64_t program_mask;
  int64_t start_time, stats_due, stats_pause;
  uint64_t newborn_kb, leftover_kb; /* a runner's resident memory: at first; kept from runs */
  struct settings settings;
};

/* Null when there is no fuzzer, or AFL++'s own fork server is in charge. */
static inline struct server *server(void) { return cx_client(CLIENT_SERVER); }

static inline struct plan *plan(void) { return server()->plan; }

/* fallback.c: says why every run is forked; with CLOSUREX_MODE=strict, ends the process instead. */
void fallback_announce(const struct settings *settings, struct cx_outcome obstacle);
/* The same, when AFL++'s own server is left in charge. */
void fallback_to_afl(const struct settings *settings, struct cx_outcome obstacle);

/* origin.c */
void origin_begin_child(void);

/* keeper.c: turns the frozen child into the keeper, or with `is_personal` into the runner. */
_Noreturn void keeper_serve(bool is_personal);

/* loop.c */
_Noreturn void control_loop(void);

/* exit.c */
void exit_prepare(void);

/* own-mutator.c */
void own_mutator_announce(const struct settings *settings);

/* replay-notes.c */
void replay_notes_write(const struct settings *settings);

#endif
