/* The state of the fork server that does not fork. docs/architecture.md has the whole picture. */
#ifndef AFL_PLUGIN_RUNTIME_SERVER_H
#define AFL_PLUGIN_RUNTIME_SERVER_H

#include "afl-plugin/runtime/afl.h"
#include "afl-plugin/runtime/settings.h"
#include "libclosurex/patch.h"
#include "libclosurex/snapshot.h"
#include "libclosurex/text.h"

#pragma GCC visibility push(hidden)

/* What has become of the origin's latest child. */
enum child {
  CHILD_STARTING, /* on its way to a snapshot; the fuzzer has no pid yet */
  CHILD_TRACED,   /* the same, and nothing that it has done can be seen from outside */
  CHILD_KEEPER,
  CHILD_ORDINARY,  /* an ordinary forked run */
  CHILD_RETREATED, /* has ended on purpose; the request is still to be served */
};

/* Why the runner has ended, if it did so by choice and between runs. */
enum farewell { FAREWELL_NONE, FAREWELL_MOVE, FAREWELL_CLOSED, FAREWELL_FATAL };

struct seal_account {
  int64_t credit, started;
  unsigned pause, next_pause; /* in runs */
};

struct plan {
  _Atomic(enum child) child;
  enum farewell farewell;
  bool forking;                /* for good, because of `obstacle` */
  struct cx_obstacle obstacle; /* also the text of FAREWELL_FATAL */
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

/* Private to each process. The pointers to parts are null until the handshake is near. */
struct server {
  /* For stand-in.S. */
  void *return_address;
  void (*afl_start)(void);
  char stack_leftovers[CX_TRACE_SIZE];

  struct plan *plan;   /* shared */
  struct tally *tally; /* shared */
  struct wire *wire;
  struct input *input;
  struct prefix *prefix;
  struct coverage *coverage;
  struct sealing *sealing;

  bool persistent, deferred, handed_over, is_ready, is_child, has_fallen_back;
  int crash_status; /* AFL_CRASH_EXITCODE, or -1 */
  pid_t origin;
  uint64_t program_mask;
  int64_t start_time, stats_due, stats_pause, set_out_at;
  uint64_t newborn_kb, leftover_kb; /* a runner's resident memory: at first; kept from runs */
  struct cx_detour init_detour, fork_detour;
  struct settings settings;
};

/* Null when there is no fuzzer, or AFL++'s own fork server is in charge. */
static inline struct server *server(void) { return cx_client(); }

/* takeover.c */
void takeover_prepare(const struct settings *settings);
/* Starts the server here, unless it has been started. */
void takeover_start(void);
/* stand-in.S, and the two steps that it calls. */
void takeover_stand_in(void), takeover_before_handshake(void), takeover_after_handshake(void);
/* Says why every run is forked; with CLOSUREX_MODE=strict, ends the process instead. */
void takeover_announce_fallback(const struct settings *settings,
                                const struct cx_obstacle *obstacle);

/* origin.c: stands in for AFL++'s first fork(), and returns only in children. */
pid_t origin_serve(void);

/* keeper.c: turns the frozen child into the keeper. */
_Noreturn void keeper_serve(void);

/* loop.c */
_Noreturn void control_loop(void);

/* harness.c: stands in for __afl_persistent_loop(). */
int harness_next_iteration(unsigned count);
/* For when AFL++'s own server is left in charge: its loop would keep state from run to run. */
void harness_fork_for_each_run(const struct settings *settings);

/* exit.c */
void exit_prepare(void);

/* replay-notes.c */
void replay_notes_write(const struct settings *settings);

#pragma GCC visibility pop
#endif
