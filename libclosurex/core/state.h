/* Where the library keeps its data.
 *
 * None of it lies in the program's own data, which runs overwrite and restores roll back. It is in
 * an arena far from the program's mappings, so that their layout stays the fork server's. */
#ifndef LIBCLOSUREX_CORE_STATE_H
#define LIBCLOSUREX_CORE_STATE_H

#include "libclosurex/core/kind.h"

/* What a run has done that needs undoing. */
enum cx_note {
  CX_NOTE_RETIRED = 1 << 0, /* bars the gate */
  CX_NOTE_THREAD = 1 << 1,
  CX_NOTE_CHILD = 1 << 2,
  CX_NOTE_GRANDCHILD = 1 << 3,
  CX_NOTE_STRAY = 1 << 4, /* changed its mappings behind the back of blocks.c */
  CX_NOTE_SCAN = 1 << 5,  /* its memory may have been written without a fault of its own */
  CX_NOTE_SIGNALS = 1 << 6,
  CX_NOTE_SIGNAL_STACK = 1 << 7,
  CX_NOTE_TIMERS = 1 << 8,
  CX_NOTE_UMASK = 1 << 9,
  CX_NOTE_FOLDER = 1 << 10,
  CX_NOTE_PRCTL = 1 << 11,
  CX_NOTE_FDS = 1 << 12,
  CX_NOTE_AFFINITY = 1 << 13,
  CX_NOTE_PID = 1 << 14,        /* has learnt it */
  CX_NOTE_OTHER_NAME = 1 << 15, /* has made one that leftovers.c cannot look up */
  CX_NOTE_SHED = 1 << 16,
  CX_NOTE_SHOWN = 1 << 30,     /* see rollback/shown.c */
  CX_NOTE_DISTURBED = 1 << 17, /* may have changed a sleeping thread without waking it */
  CX_NOTE_STOPPING = 1 << 18,  /* we have borrowed the signal that stops threads */
  CX_NOTE_SCHEDULING = 1 << 25,
};

enum { CX_MAX_FDS = 320, CX_MAX_DAMAGE = 128, CX_MAILBOX = 256 };

/* Written by whoever sees a call first: the keeper, or a hook. With threads, both at once. */
struct cx_notes {
  _Atomic uint32_t flags; /* enum cx_note */
  struct cx_outcome retired_for;
  struct cx_range poked; /* covers what the keeper has written into the runner */
  _Atomic uint32_t threads_started, threads_ended;
  int credentials_call;   /* the last, or 0 */
  _Atomic uint32_t names; /* that it has given to files */
  atomic_bool is_adding_damage;
  _Atomic uint32_t limits;  /* a bit for each resource */
  uint32_t damages;         /* entries of cx_shared.damage */
  _Atomic uint64_t signals; /* a bit for each handler */
  _Atomic uint64_t replaced_fds[CX_MAX_FDS / 64],
      edited_fds[CX_MAX_FDS / 64]; /* by place in the table */
  bool lost_hidden_fds, own_death_signal;
  bool shares_memory; /* a child that shares the runner's memory has not yet called execve */
};

/* A runner's CPU time and counts at the start of the current run. */
struct cx_usage {
  bool used; /* by an earlier run */
  bool has_cpu_limit, had_threads;
  bool is_asked_for;    /* by any run so far */
  int64_t stale_micros; /* what runs have used since, at most */
  struct rusage thread, process, children;
  long spare_kb; /* resident memory that is kept for reuse, and that this run has not used */
  long floor_kb; /* the peak without that, when it was last reset */
  long peak_kb;  /* the highest that this run has been told */
};

/* A page whose clean contents a runner asks of the keeper. */
struct cx_page {
  uintptr_t address;
  char *clean;    /* null: all zero */
  bool droppable; /* MADV_DONTNEED brings the clean contents back */
  bool kept;      /* holds bytes that are not restored */
  bool is_code;
  uint16_t idle; /* runs since it last changed */
};

struct cx_shared {
  struct cx_notes notes;
  uint32_t generation; /* of the current runner; tells it from orphans of earlier ones */
  pid_t runner, main_thread, keeper;
  bool has_marked_files, has_changed_system;
  bool has_barred_privileges; /* we have set no_new_privs */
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
  struct {
    int64_t calls, micros_per_call; /* that it has stopped; what that costs the caller */
  } tracer;
  uint64_t burst_expected_until; /* hot.c */
  char difference[200];          /* the first that cx_check() has found */
};

/* Private to each process. Each part belongs to the file of its name. */
struct cx_state {
  struct cx_gate gate;
  struct cx_shared *shared;
  const struct cx_kind *const *kinds;      /* the last is null */
  const struct cx_policy *volatile policy; /* in force, or null */
  const struct cx_peer *peer;              /* or null */
  /* How a policy sees every call: see intercept/dispatch.c. */
  struct {
    volatile char selector; /* the kernel reads it at every call: whether to send SIGSYS instead */
    bool is_on;
    long (*switch_on)(void); /* for the calling thread; returns 0 or -errno */
    volatile bool must_end;
    struct cx_diversion diversion;
    void *volatile way_back; /* while the policy is serving a call */
  } dispatch;
  uint32_t disabled;
  bool has_wide_vectors;
  uint64_t micros_per_cycle; /* times 2^64 */
  /* Our data and stacks; then, just above, the addresses where the program's pages are parked. */
  struct cx_range arena, parking, signal_stack;
  struct cx_range hidden_fds;
  struct cx_held_fd {
    int number;
    struct stat file;
  } * held_fds;            /* see cx_hold_on() */
  const void *own_maps[4]; /* see cx_origin_freeze() */

  ucontext_t *frame; /* the frozen program */
  cx_frozen *frozen;
  int64_t carried_micros, carried_thread_micros; /* the CPU time that it had used */
  pid_t pid;
  bool has_rseq; /* glibc 2.35; the area lies at this offset from a thread's pointer */
  ptrdiff_t rseq_offset;
  unsigned rseq_size;
  pid_t *thread_id; /* where libc keeps it */
  uint32_t generation;
  uintptr_t thread_pointer;
  pid_t pid_asker;       /* the last process that a hook saw asking, ahead of the snapshot */
  pid_t value_asker;     /* the same, for the time or random bytes */
  bool is_personal;      /* see cx_keeper_prepare() */
  bool watches_every_fd; /* the filter is older than the snapshot, and knows none of its descriptors
                          */
  bool ends_at_a_stop, expects_program;

  void (*hand_over)(void); /* see process/stopping.h */
  long (*vdso_clock)(clockid_t, struct timespec *);

  /* The current or last run. */
  struct {
    void *way_back;
    bool is_under_way, is_sealed;
    atomic_int ending; /* 0, or one more than the exit status of the first thread to end it */
    atomic_bool is_handed_over;
    bool holds_gate;          /* it ends from inside a hook */
    volatile bool is_closing; /* some thread has reached cx_exit() */
    /* A quiet run has left signals alone so far, and ends and begins with no call: see sealed.c.
     * Signals then stay unblocked until the next. */
    bool is_quiet, is_unmasked;
    bool had_no_fault, is_usage_due;
    uint64_t last_mask;
    int64_t began;            /* by cx_micros() */
    int64_t explained_faults; /* those known to have written no old page */
    size_t pages_changed;
    struct rusage usage; /* of the process, at the end of the last restore that read it */
  } run;

  struct cx_allocator *allocator;
  struct cx_attributes *attributes;
  struct cx_blocks *blocks;
  struct cx_channels *channels;
  struct cx_fds *fds;
  struct cx_clocks *clocks;
  struct cx_credentials *credentials;
  struct cx_copies *copies;
  struct cx_drafts *drafts;
  struct cx_early_input *early_input;
  struct cx_files *files;
  struct cx_hot *hot;
  struct cx_keeper *keeper;
  struct cx_keys *keys;
  struct cx_leftovers *leftovers;
  struct cx_loan *loan;
  struct cx_mappings *mappings;
  struct cx_pagemap *pagemap;
  struct cx_regions *regions;
  struct cx_remote *remote;
  struct cx_rollback *rollback;
  struct cx_scan *scan;
  struct cx_sealed *sealed;
  struct cx_signals *signals;
  struct cx_startup *startup;
  struct cx_store *store;
  struct cx_supervisor *supervisor;
  struct cx_threads *threads;
};

/* Null unless cx_state_create() has succeeded. */
static inline struct cx_state *cx_state(void) { return (struct cx_state *)cx_gate_cell; }
static inline struct cx_notes *cx_notes(void) { return &cx_state()->shared->notes; }
static inline void cx_note(uint32_t flags) { cx_notes()->flags |= flags; }
static inline bool cx_noted(uint32_t flags) { return cx_notes()->flags & flags; }

/* In a hook: whether the program is on this signal stack. The kernel would look at the gate's. */
static inline bool cx_program_is_on(stack_t stack) {
  return (uintptr_t)cx_state()->gate.program_stack - (uintptr_t)stack.ss_sp <= stack.ss_size;
}

static inline struct cx_range cx_own_addresses(void) {
  return (struct cx_range){cx_state()->arena.start, cx_state()->parking.end};
}

/* Gives a part of the state its zeroed memory. */
#define CX_CREATE(part) (cx_state()->part = cx_allocate(sizeof *cx_state()->part, false))

/* ---- state.c ---- */

struct cx_outcome cx_state_create(uint32_t disabled);
/* The page faults of the calling thread so far. */
int64_t cx_faults(void);
/* Reads a clock with no call where it can, and so touches the vDSO. */
struct timespec cx_quick_clock(clockid_t clock);
/* Where libc keeps the calling thread's id, or null. */
pid_t *cx_find_thread_id(void);

/* ---- hidden.c ---- */

/* In the origin: chooses where our descriptors will go, at `lowest` or above. */
void cx_place_hidden_fds(uintptr_t lowest, size_t inherited);
/* Whether it is one that cx_hold_on() holds, and has not yet hidden. */
bool cx_fd_is_held(int fd);
/* In the origin, first of all. */
void cx_use_held_proc(void);

/* ---- run.c ---- */

/* Continues the frozen program, and returns its exit status. */
int cx_enter_run(void);
/* Once a thread has ended the run: its status; and the main thread's way out, with signals blocked.
 */
static inline int cx_run_status(void) { return cx_state()->run.ending - 1; }
_Noreturn void cx_leave_run(void);

/* ---- outcome.c ---- */

/* For CLOSUREX_CHECK: names what differs from the snapshot, and returns false. */
__attribute__((format(printf, 1, 2))) bool cx_differs(const char *format, ...);

#endif
