/* libclosurex: freeze a process, run copies of it, and put each copy back after its run.
 *
 * This is the whole interface; it knows no fuzzer. Three processes use it in turn:
 *   the origin  calls cx_state_create() and cx_origin_prepare(), and forks the others;
 *   its child   reaches a snapshot and becomes the keeper, which never runs the program again;
 *   a runner    is forked by the keeper, and alternates cx_run() and cx_restore(). */
#ifndef LIBCLOSUREX_SNAPSHOT_H
#define LIBCLOSUREX_SNAPSHOT_H

#include "libclosurex/os.h"

#pragma GCC visibility push(hidden)

/* Why a runner was replaced: a system call's number, or one of these. */
enum cx_cause {
  CX_CALL_LIMIT = 1000,
  CX_CAUSE_CRASH = CX_CALL_LIMIT,
  CX_CAUSE_KILLED,
  CX_CAUSE_EXIT,
  CX_CAUSE_THREAD_ALIVE,
  CX_CAUSE_CHILD_ALIVE,
  CX_CAUSE_DIRTY_PAGES,
  CX_CAUSE_IDLE_PAGES,
  CX_CAUSE_CPU_LIMIT,
  CX_CAUSE_UNTRACKED_WRITE,
  CX_CAUSE_INTERRUPTED,
  CX_CAUSE_DESCRIPTORS,
  CX_CAUSE_COUNT,
  CX_CAUSE_NONE = -1,
};

/* Something that this machine or this program does not allow, in words for the user. */
struct cx_obstacle {
  char reason[200];
  const char *cure;
};

/* Counted by runners, in memory that all three processes share. */
struct cx_counters {
  uint64_t scans, full_scans, restores, changed_pages;
  int seal_breaker; /* one more than the last system call to break a seal; or 0 */
  uint32_t hot_pages, program_page_count;
  uintptr_t program_pages[256]; /* the executable's hot pages, as linked */
};

/* ---- Any process ---- */

/* Maps our memory. Everything below needs it. */
bool cx_state_create(struct cx_obstacle *obstacle);
/* One pointer of the caller's, kept where the program cannot overwrite it. Null at first. */
void *cx_client(void);
void cx_set_client(void *client);
/* Zeroed memory that is never restored, or null. Shared memory is common to later forks. */
void *cx_allocate(size_t size, bool shared);
/* Moves a descriptor out of the program's sight. Returns its new number or -errno. */
long cx_hide_fd(long fd);
/* Moves `fd` onto a hidden number that is already ours. */
bool cx_replace_hidden_fd(int hidden, long fd);
void cx_close_hidden_fds(void);
/* Runs work(argument) on our own stack, so that it leaves nothing on the program's. */
void cx_work_aside(void (*work)(void *), void *argument);
/* A cheap clock in microseconds, for policies. */
int64_t cx_micros(void);
const struct cx_counters *cx_counters(void);
void cx_append_cause(char *buffer, size_t size, int cause);
#define CX_CURE_FOR_A_CALL                                                                         \
  "use Linux 5.10 or later, and allow the call in the container's seccomp profile"
/* Fills in an obstacle from a failed system call, and returns false. */
bool cx_blocked(struct cx_obstacle *obstacle, const char *what, long result, const char *cure);
bool cx_out_of_memory(struct cx_obstacle *obstacle);

/* ---- The origin ---- */

/* Sends libc's _exit() to cx_exit(). False if it cannot be found. */
bool cx_hook_exit(void);
/* Installs the hooks, and notes what exists already. */
bool cx_origin_prepare(struct cx_obstacle *obstacle);
/* The caller rewinds this descriptor itself. */
void cx_leave_fd_to_caller(int fd);
/* Forgets what the last runner left in shared memory. The keeper does so too, for each new one. */
void cx_next_generation(void);

/* ---- The origin's child ---- */

/* Called on our stack with the program frozen and signals blocked. `stop` names the system call
 * that ended a traced start-up, or is null. If it returns, the program simply goes on. */
typedef void cx_frozen(const char *stop);

/* Says that the program will run on to a later cx_freeze(), and cx_can_carry() will be asked. */
void cx_expect_freeze(void);
/* Freezes the program here. Returns true at the start of every run. */
bool cx_freeze(cx_frozen *frozen, struct cx_obstacle *obstacle);

/* While frozen: whether a fork would carry all that the program has done since the origin.
 * `own_maps` are addresses in shared mappings that the caller looks after itself. */
bool cx_can_carry(const void *const *own_maps, size_t count, struct cx_obstacle *obstacle);

/* ---- The keeper ---- */

bool cx_keeper_prepare(struct cx_obstacle *obstacle);
/* Forks a runner. Returns its pid, 0 in the runner, or -errno. */
long cx_keeper_fork(void);

enum cx_event {
  CX_EVENT_NONE,
  CX_EVENT_RUNNER_ENDED, /* *status is its wait status */
  CX_EVENT_ORPHANED,     /* the origin is gone and the runner killed; the caller must exit */
  CX_EVENT_OBSTACLE,     /* the run cannot be served under the watch, and has been killed */
  CX_EVENT_MISMATCH,     /* cx_check() found a difference, and the runner has been killed */
};

/* Serves the watch for up to `micros`. */
enum cx_event cx_keeper_serve(long micros, int *status, struct cx_obstacle *obstacle);
/* The cause that spoiled the last runner, or CX_CAUSE_NONE. */
int cx_spoiled_by(void);
/* Roughly what replacing a runner costs, in microseconds. */
int64_t cx_replacement_cost(void);

/* ---- A runner ---- */

/* Runs the program from the snapshot until it exits, and returns its exit status. */
int cx_run(void);
/* Puts the process back. After false it must exit; cx_spoiled_by() tells the keeper why. */
bool cx_restore(void);
/* Compares all memory and kernel state with the keeper's. Returns only if they are equal. */
void cx_check(void);
void cx_drop_pending_signals(void);
/* What the last run would have cost on top in a fresh process, with a fault for each changed page.
 */
int64_t cx_forked_run_cost(void);
/* Whether the caller is the program, in a run that can still end in place. */
bool cx_in_run(void);
/* What _exit() does: ends the run, or failing that the process. */
_Noreturn void cx_exit(int status);

#pragma GCC visibility pop
#endif
