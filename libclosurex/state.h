/* Where the library keeps its data.
 *
 * None of it lies in the program's own data, which runs overwrite and restores roll back. It is in
 * an arena far from the program's mappings, so that their layout stays the fork server's. */
#ifndef LIBCLOSUREX_STATE_H
#define LIBCLOSUREX_STATE_H

#include "libclosurex/snapshot.h"
#include "libclosurex/text.h"

#pragma GCC visibility push(hidden)

/* What a run has done that needs undoing. The first three bar the gate (gate.h). */
enum cx_note {
  CX_NOTE_THREAD = 1 << 0,
  CX_NOTE_CHILD = 1 << 1,
  CX_NOTE_SPOILED = 1 << 2,
  CX_NOTE_GRANDCHILD = 1 << 3,
  CX_NOTE_STRAY = 1 << 4, /* changed its mappings behind the back of blocks.c */
  CX_NOTE_SCAN = 1 << 5,  /* its memory may have been written without a fault of its own */
  CX_NOTE_SIGNALS = 1 << 6,
  CX_NOTE_SIGNAL_STACK = 1 << 7,
  CX_NOTE_TIMERS = 1 << 8,
  CX_NOTE_UMASK = 1 << 9,
  CX_NOTE_FOLDER = 1 << 10,
  CX_NOTE_LIMITS = 1 << 11,
  CX_NOTE_PRCTL = 1 << 12,
  CX_NOTE_FDS = 1 << 13,
};

enum { CX_MAX_FDS = 256, CX_MAX_DAMAGE = 128, CX_MAILBOX = 256 };

/* Written by whoever sees a call first: the keeper, or a hook in the runner. Never both at once,
 * because hooks serve only a runner with one thread, and that thread waits for the keeper. */
struct cx_notes {
  uint32_t flags; /* enum cx_note */
  int spoiled_by;
  struct cx_range poked; /* covers what the keeper has written into the runner */
  uint32_t threads_started, threads_ended;
  uint32_t limits;  /* a bit for each resource */
  uint32_t damages; /* entries of cx_shared.damage */
  uint64_t signals; /* a bit for each handler */
  uint64_t replaced_fds[CX_MAX_FDS / 64], edited_fds[CX_MAX_FDS / 64]; /* of the inherited ones */
  bool lost_hidden_fds, own_death_signal;
  bool shares_memory; /* a child that shares the runner's memory has not yet called execve */
};

/* A runner's CPU time and counts at the start of the current run. */
struct cx_usage {
  bool used; /* by an earlier run */
  bool had_threads, had_children;
  struct rusage thread, process, children;
};

/* A page whose clean contents a runner asks of the keeper. */
struct cx_page {
  uintptr_t address;
  char *clean;    /* null: all zero */
  bool droppable; /* MADV_DONTNEED brings the clean contents back */
  bool kept;      /* holds bytes that are not restored */
  uint16_t idle;  /* runs since it last changed */
};

struct cx_shared {
  struct cx_notes notes;
  uint32_t generation; /* of the current runner; tells it from orphans of earlier ones */
  atomic_int seal;     /* sealed.c */
  struct cx_usage usage;
  uint32_t mailbox_count;
  struct cx_counters counters;
  struct cx_range mailbox_range;
  struct cx_page mailbox[CX_MAILBOX];
  struct cx_damage {
    struct cx_range range;
    bool reshaped; /* more than its contents has changed */
  } damage[CX_MAX_DAMAGE];
  int64_t replacement_cost;
  uint64_t burst_expected_until; /* hot.c */
  char own_difference[32];       /* what cx_check() has found from inside the runner */
};

/* Private to each process. Each part belongs to the file of its name. */
struct cx_state {
  uint32_t gate_open;
  struct cx_shared *shared;
  void *gate_stack, *program_stack;

  void *client;
  struct cx_range arena, parking, signal_stack;
  struct {
    struct cx_range pool, shared, small, large;
  } unused; /* of the arena */
  pid_t pool_owner;
  void *own_stack;
  uint64_t given_fds[16]; /* a bit for each descriptor that was open before the program began */
  uint64_t cycles_per_milli;

  const ucontext_t *frame; /* the frozen program */
  void *way_back;
  bool is_sealed; /* the current or last run */
  bool has_avx2, running, tracing, asked_for_pid;
  pid_t pid;
  uint32_t generation;
  int64_t explained_faults; /* of this run: those known to have written no old page */
  uint64_t last_mask;       /* that the last run ended with */
  size_t origin_shared_bytes;
  size_t pages_changed;

  struct cx_blocks *blocks;
  struct cx_channels *channels;
  struct cx_fds *fds;
  struct cx_freezer *freezer;
  struct cx_hot *hot;
  struct cx_keeper *keeper;
  struct cx_keys *keys;
  struct cx_mappings *mappings;
  struct cx_pagemap *pagemap;
  struct cx_process *process;
  struct cx_regions *regions;
  struct cx_scan *scan;
  struct cx_sealed *sealed;
  struct cx_signals *signals;
  struct cx_startup *startup;
  struct cx_store *store;
};

extern struct cx_state *const volatile cx_state_cell;

/* Null unless cx_state_create() has succeeded. */
static inline struct cx_state *cx_state(void) { return cx_state_cell; }
static inline struct cx_notes *cx_notes(void) { return &cx_state()->shared->notes; }
static inline void cx_note(uint32_t flags) { cx_notes()->flags |= flags; }
static inline bool cx_noted(uint32_t flags) { return cx_notes()->flags & flags; }

/* Marks the runner for replacement after this run, and returns false. */
bool cx_spoil(int cause);
/* run.c: the two ends of a run, sealed or not. */
int cx_enter_run(void);
_Noreturn void cx_end_run(int result);
/* The page faults of the calling thread so far. */
int64_t cx_faults(void);

/* Gives a part of the state its zeroed memory. */
#define CX_CREATE(part) (cx_state()->part = cx_allocate(sizeof *cx_state()->part, false))

#pragma GCC visibility pop
#endif
