/* The state of the fork server that does not fork. docs/architecture.md has the whole picture. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_SERVER_H
#define AFL_PLUGIN_RUNTIME_SERVER_SERVER_H

#include "afl-plugin/runtime/server/settings.h"

/* What has become of the origin's latest child. */
enum child {
  CHILD_STARTING, /* on its way to a snapshot; the fuzzer has no pid yet */
  CHILD_TRACED,   /* the same, and nothing that it has done can be seen from outside */
  CHILD_KEEPER,
  CHILD_ORDINARY,  /* an ordinary forked run */
  CHILD_RETREATED, /* has ended on purpose; the request is still to be served */
};

/* Why the runner has ended, if it did so by choice and between runs. */
enum farewell { FAREWELL_NONE, FAREWELL_MOVE, FAREWELL_CLOSED };

struct seal_account {
  int64_t credit;
  unsigned pause, next_pause; /* in runs */
};

struct plan {
  _Atomic(enum child) child;
  enum farewell farewell;
  bool forking;               /* for good, because of `obstacle` */
  struct cx_outcome obstacle; /* or, with CX_FAIL, why the campaign ends */
  bool stay_at_origin;
  bool ages; /* the snapshot holds a time or random bytes, and is good until `expiry` */
  unsigned call_limit, missed_loops, lost_keepers;
  int64_t child_start, expiry;
  uint64_t runs_before, lost_to_calls; /* before this snapshot; since it */
  /* Restoring has not paid of late, so each runner serves one run. */
  uint64_t single_runs, next_single_runs, paying_runs;
  int64_t debt;
  bool was_single_run;
  struct seal_account seals;
  char place[8], why_there[300], why_limited[200];
};

struct tally {
  uint64_t sealed, seals_broken;
  uint64_t in_place, replaced, forked, snapshots, cache_hits, cache_misses;
  uint64_t replaced_by[CX_CAUSE_COUNT];
};

/* Private to each process. */
struct server {
  struct plan *plan;   /* shared */
  struct tally *tally; /* shared */
  struct prefix *prefix;
  struct sealing *sealing;

  bool has_fallen_back;
  pid_t origin;
  uint64_t program_mask;
  int64_t start_time, stats_due, stats_pause, set_out_at;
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

/* keeper.c: turns the frozen child into the keeper. */
_Noreturn void keeper_serve(void);

/* loop.c */
_Noreturn void control_loop(void);

/* exit.c */
void exit_prepare(void);

/* own-mutator.c */
void own_mutator_announce(const struct settings *settings);

/* replay-notes.c */
void replay_notes_write(const struct settings *settings);

#endif
