/* libclosurex: freeze a process, run copies of it, and put each copy back after its run.
 *
 * This is the whole interface; it knows no fuzzer. Three processes use it in turn:
 *   the origin  calls cx_create() and cx_origin_prepare(), and forks the others;
 *   its child   reaches a snapshot and becomes the keeper, which never runs the program again;
 *   a runner    is forked by the keeper, and alternates cx_run() and cx_restore(). */
#ifndef LIBCLOSUREX_SNAPSHOT_H
#define LIBCLOSUREX_SNAPSHOT_H

#include "libclosurex/base/libraries.h"
#include "libclosurex/base/os.h"
#include "libclosurex/base/patch.h"
#include "libclosurex/base/text.h"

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
  CX_CAUSE_PID_IN_FILE,
  CX_CAUSE_STOPPED,
  CX_CAUSE_MEMORY_LIMIT,
  CX_CAUSE_FILES,
  CX_CAUSE_COUNT,
};

/* How a step has ended, and if not well, what must happen and why. */
struct cx_outcome {
  enum {
    CX_DONE,
    CX_REPLACE, /* the runner, because of `cause` */
    CX_MOVE,    /* the snapshot, to an earlier place */
    CX_FORK,    /* for every run */
    CX_FAIL,    /* the campaign */
  } action;
  int cause, error;        /* the latter is -errno, or 0 */
  const char *what, *cure; /* for the user; they lie at one address in all three processes */
};

#define CX_OK ((struct cx_outcome){.action = CX_DONE})
/* Returns from the calling function, unless the step has ended well. */
#define CX_TRY(step)                                                                               \
  do {                                                                                             \
    struct cx_outcome outcome_ = (step);                                                           \
    if (outcome_.action) return outcome_;                                                          \
  } while (0)

struct cx_outcome cx_must_replace(int cause);
struct cx_outcome cx_must_move(const char *what);
struct cx_outcome cx_must_fork(const char *what, long error, const char *cure);
/* CX_OK if a system call's result is no error; otherwise runs must be forked. */
struct cx_outcome cx_need(const char *call, long result);
struct cx_outcome cx_need_memory(bool has_it);
void cx_append_reason(char *buffer, size_t size, struct cx_outcome outcome);
void cx_append_cause(char *buffer, size_t size, int cause);

/* What can be switched off, for finding faults and for measuring. No result depends on any. */
#define CX_OPTIMISATIONS(each)                                                                     \
  each(HOOKS, "hooks") each(SEALING, "sealing") each(KEYS, "keys")                                 \
      each(BLOCK_CACHE, "block-cache") each(FAULT_COUNTING, "fault-counting")                      \
          each(HOT_COOLING, "hot-cooling") each(WIDE_VECTORS, "avx2")                              \
              each(SHARED_INPUT, "shared-input") each(LATE_SNAPSHOT, "late-snapshot")              \
                  each(PREFIX_CACHE, "prefix-cache") each(PREFAULT, "prefault")                    \
                      each(SLEEPING_THREADS, "sleeping-threads") each(FORKING, "forking")          \
                          each(LATE_PID, "late-pid") each(DRAFTS, "drafts")                        \
                              each(FILE_COPIES, "file-copies") each(QUIET_RUNS, "quiet-runs")      \
                                  each(ASAN_GLOBALS, "asan-globals") each(TRIPWIRE, "tripwire")
#define CX_AS_ENUM(name, text) CX_##name,
enum cx_optimisation { CX_OPTIMISATIONS(CX_AS_ENUM) };

/* Counted by runners, in memory that all three processes share. */
struct cx_counters {
  uint64_t scans, full_scans, restores, changed_pages;
  uint64_t watched_calls, watched[CX_CALL_LIMIT / 2]; /* that the keeper has answered */
  int64_t watched_call_nanos;
  uint64_t hooked_calls;     /* that a hook has taken in its place */
  uint64_t trapped_calls;    /* that came to a policy by a signal */
  int64_t supervised_micros; /* of the last restore, which a forked run would have spent too */
  bool has_traced_threads;
  bool input_was_used;     /* by a sealed run */
  int seal_breaker;        /* one more than the last system call to break a seal; or 0 */
  char left_files[4][256]; /* the first that runs were seen to leave behind */
  uint32_t hot_pages, program_page_count;
  uintptr_t program_pages[256]; /* the executable's hot pages, as linked */
};

/* ---- Before any of the program's code ---- */

/* Makes the clock and random bytes depend only on `seed` and on the calls made. This alone needs no
 * cx_create(). Returns 0, or -errno if code cannot be changed. */
long cx_seed_install(uint64_t seed);
/* Maps our memory. `disabled` has a bit for each enum cx_optimisation. */
struct cx_outcome cx_create(uint32_t disabled);
/* For a program that may give up its rights or its root before the origin: holds on to /proc, and
 * to a descriptor of the caller's. */
void cx_hold_on(long fd);
/* In the origin: that descriptor, now hidden; or -1 if the program has closed it. */
int cx_held_fd(void);
/* Sends libc's _exit() to cx_exit(). False if it cannot be found. */
bool cx_hook_exit(void);

/* ---- Any process ---- */

/* Pointers of the caller's, kept where the program cannot overwrite them. Null at first. */
static inline void *cx_client(int index) {
  const struct cx_gate *gate = cx_gate_cell;
  return gate ? gate->clients[index] : NULL;
}
void cx_set_client(int index, void *client);
bool cx_uses(enum cx_optimisation optimisation);
/* Zeroed memory that is never restored, or null. Shared memory is common to later forks. */
void *cx_allocate(size_t size, bool shared);
/* Moves a descriptor out of the program's sight. Returns its new number or -errno. */
long cx_hide_fd(long fd);
/* Moves `fd` onto a hidden number that is already ours. */
bool cx_replace_hidden_fd(int hidden, long fd);
bool cx_fd_is_hidden(long fd);
void cx_close_hidden_fds(void);
/* In a process that will only run the program: unmaps most of our memory, which would count against
 * its limits. What cx_allocate() has shared is gone, but for what the program was lent. */
void cx_shed(void);
void cx_lend_to_program(const void *memory, size_t size);
/* Whether a run has done to some file what stat does not show, since the last call. */
bool cx_take_file_marks(void);
long cx_thread_count(void);
/* Whether the current run has started more threads than have ended. It makes no call. */
bool cx_run_has_new_threads(void);
/* How many threads the snapshot holds besides the one that was frozen. */
size_t cx_kept_threads(void);
/* The mapping that now holds `address`, or an empty range. */
struct cx_range cx_mapping_around(uintptr_t address);
/* The record that cx_wrapped() goes by. */
void cx_set_wrapping(struct cx_wrapping *wrapping);
/* Runs work(argument) on our own stack, so that it leaves nothing on the program's. */
void cx_work_aside(void (*work)(void *), void *argument);
/* A cheap clock in microseconds, for policies. */
int64_t cx_micros(void);
const struct cx_counters *cx_counters(void);
/* Roughly what replacing a runner costs, in microseconds. */
int64_t cx_replacement_cost(void);

/* ---- Supervised runs: see snapshot/supervisor.c ----
 *
 * All but the first and the last do nothing special unless a kind of state has asked for them. */

/* Whether a watch can be had. Needs cx_create(). */
struct cx_outcome cx_supervisor_try(void);
/* In the origin, after cx_origin_freeze(). */
struct cx_outcome cx_supervisor_begin(void);
/* In its child, before any of the program's code. */
struct cx_outcome cx_submit(bool may_take_snapshot);
/* Like cx_take_signal(), but answers the child's watched calls meanwhile. */
long cx_supervisor_wait(uint64_t signals, long micros);
/* In the keeper once a runner has ended, or in the origin once its child has; before the fuzzer
 * hears of it. Ends every process that the run has left. */
struct cx_outcome cx_settle(bool is_runner);
/* Where there is no origin. It returns in the process that is to go on as the one run. */
struct cx_outcome cx_supervise_alone(void);

/* ---- Rolling files back: see rollback/journal.h ---- */

enum { CX_JOURNAL_PATH = 1024 };
/* Gives the user a line. Any of our processes may call it. */
typedef void cx_teller(const char *text);

struct cx_rollback_settings {
  const char *folder; /* of journals; null for the usual one */
  const char *shown;  /* see rollback/shown.c; or null */
  uint64_t instance;  /* the same for servers that take turns, and so may share files */
  cx_teller *tell;
};

struct cx_rollback_counters {
  uint64_t changes, refusals;
  char refusal[800]; /* the last */
};

/* Counts of journals. */
struct cx_recovery {
  unsigned finished, failed, in_use;
};

/* After cx_create(), and before the origin. False if there is no memory. */
bool cx_rollback_enable(const struct cx_rollback_settings *settings);
/* Whether this process was started by a run whose files are rolled back. */
bool cx_rollback_is_in_force(void);
/* Another server's runs come between ours, so no snapshot may hold changes to files. */
void cx_rollback_take_turns(void);
/* An input is about to run ahead of the snapshot, which must not hold the files that it leaves. */
void cx_rollback_end_start_up(void);
/* Whether `closurex verify` wants to see the files that runs write. */
bool cx_rollback_shows_files(void);
/* Null unless it is enabled and the origin has begun. */
const struct cx_rollback_counters *cx_rollback_counters(void);
/* Makes sure of the folder of journals, and gives its real path. Returns 0 or -errno. */
long cx_journals_find(const char *setting, char root[CX_JOURNAL_PATH]);
/* Finishes the journals there that killed processes have left. */
struct cx_recovery cx_journals_recover(const char *root, cx_teller *tell);
/* The same, for a target, which must not start if that fails. */
struct cx_outcome cx_rollback_recover(const char *root, cx_teller *tell);

/* ---- The origin ---- */

/* Installs the hooks, and notes what exists already. The caller rewinds standard input itself. */
struct cx_outcome cx_origin_prepare(void);
/* The last step before its first fork. `own_maps` are addresses in shared mappings that the caller
 * looks after itself. With `keep_arrivals`, what reaches a bound socket between runs is left there.
 * It empties pipes and sockets, so the program may go on only after cx_channels_renew(). */
void cx_origin_freeze(const void *const *own_maps, size_t count, bool keep_arrivals);
/* The next thing that could not be put back, in words for the user; or null. */
const char *cx_next_complaint(void);
/* The latest keeper that was forked by its own runner, and so is the origin's child too. */
pid_t cx_keeper_beside_runner(void);
/* Forgets what the last runner left in shared memory. The keeper does so too, for each new one. */
void cx_next_generation(void);

/* ---- The origin's child ---- */

/* Gives this process pipes, sockets and the like of its own, in the state that was saved. */
void cx_channels_renew(void);

/* Called on our stack with the program frozen and signals blocked. `stop` names what ended a traced
 * start-up, or is null. If it returns, the program simply goes on. */
typedef void cx_frozen(const char *stop);

/* Says whether the program's own code is about to run, ahead of the snapshot. */
void cx_expect_program(bool is_expected);
/* Waits up to `micros` until every other thread is blocked, which is where a snapshot finds it
 * best. */
bool cx_threads_settle(int64_t micros);
/* Freezes the program here. Returns CX_OK at the start of every run. After any other outcome it
 * cannot go on; CX_MOVE says that a thread could not be stopped. */
struct cx_outcome cx_freeze(cx_frozen *frozen);

/* Traces start-up: the program goes on until a call that may touch `input`, that has an effect
 * outside the process or that is not known to be safe, and for `call_limit` calls at most. Nothing
 * of that can be seen from outside, so it can always be abandoned. Reading a clock stops it too;
 * `with_seconds` allows time(), whose answer is good until the next second. */
struct cx_trace {
  struct stat input;
  unsigned call_limit;
  bool with_channels, with_random_bytes, with_seconds;
  bool may_be_personal; /* it may start threads and learn its pid */
};
struct cx_outcome cx_startup_trace(const struct cx_trace *trace, cx_frozen *frozen);
/* In the origin, meanwhile: lets a task of `child` go on from the stop that wait4 has reported.
 * False if that is no stop of the trace's. */
bool cx_tracer_resume(pid_t child, pid_t task, int status);
/* The CPU time that such stops have cost this child. */
int64_t cx_tracer_micros(void);
bool cx_startup_is_tracing(void);
/* Meanwhile: has this written at the start of every run. False if there is no room. */
bool cx_startup_hold_output(int fd, const void *data, size_t size);
/* From a traced program: freezes it here. */
void cx_startup_stop(const char *why);
/* The CPU time that it has used: in all; and since it learnt its pid or drew random bytes, or -1.
 */
int64_t cx_startup_micros(void), cx_startup_micros_since_pid(void),
    cx_startup_micros_since_drawing(void);
/* How many calls every run skips. */
unsigned cx_startup_calls(void);
/* Why no snapshot should be taken here, with the limit that stops before the cause; or null. */
const char *cx_startup_must_end_sooner(unsigned *call_limit);
/* Whether it has called time(); and whether that would still give the same. */
bool cx_startup_knows_second(void);
bool cx_startup_is_on_time(void);
/* Whether the CPU may have given it random bits, which all runs then share. Needs cx_can_carry().
 */
bool cx_startup_ages(void);
/* Says what it stopped at, in a user's words; nothing if that was its input. */
void cx_append_startup_stop(char *buffer, size_t size);
/* False if a file that start-up used has changed, with the limit that stops before. */
bool cx_startup_is_current(unsigned *call_limit);

/* While frozen: whether a snapshot can hold all that the program has done since the origin. With
 * CX_MOVE, `what` is what it has done. `personal` is what a fork would not carry, or null.
 * `ran_freely`: it has run on from the origin's place untraced. */
struct cx_outcome cx_can_carry(bool ran_freely, const char **personal);

/* ---- Daemons ----
 *
 * A process turns into the client of a daemon that is its own child. The daemon's first process, or
 * the one that is left when it has detached, can then take the origin's child's part. */

enum { CX_MOST_LINKS = 8 }; /* connections at once */
enum cx_transport { CX_TCP, CX_UDP, CX_UNIX, CX_OTHER_TRANSPORT };
enum cx_outbound { CX_OUTBOUND_NONE, CX_OUTBOUND_LOCAL, CX_OUTBOUND_ALL };

struct cx_message {
  const uint8_t *data;
  size_t size;
  int link;      /* if it is not -1, nothing is sent, and later messages go over this connection */
  size_t end;    /* in the input */
  bool is_whole; /* the input's end has not cut it off */
};

/* Whoever traces the client, and so cannot trace the daemon as well. */
struct cx_inspector {
  bool follows_files;         /* the client then names each file that the daemon opens */
  bool (*wants_a_task)(void); /* one that shows where the daemon hangs */
  /* The task is the inspector's to trace and to end. `signal` was about to kill it, or is null. */
  void (*hand_over)(pid_t task, siginfo_t *signal);
};

struct cx_daemon {
  const char *name; /* for the user */
  enum cx_transport transport;
  unsigned port;
  const char *path;
  enum cx_outbound outbound;
  const struct cx_inspector *inspector; /* or null */
  int crash_status;                     /* an exit status that counts as one; or -1 */
  bool is_timed;                        /* the fuzzer may soon end start-up */

  bool may_be_sealed; /* next_message() and show() work in the daemon's process too */

  /* In the client, or in the daemon while its connection is in memory: */
  bool (*next_message)(struct cx_message *message); /* the one after message->end */
  void (*show)(int link, bool is_sent, const uint8_t *data, size_t size);
  /* In the latter, when it is idle after these bytes. True ends a traced start-up there. */
  bool (*stops_at_boundary)(size_t consumed);

  /* In the client: */
  void (*run_begins)(bool is_in_place);
  void (*watch)(pid_t process); /* now and then, while it works; or null */
  void (*complain)(const char *text, bool is_fatal);
  /* The client is about to end during a run in place: with the run's status, or to have it forked.
   */
  void (*abandon)(bool serves_again);

  /* In the daemon, as it waits for its first client; or null. It is to call cx_freeze(), or to
   * begin a traced start-up and return. The frame is then that of the daemon's own wait. */
  void (*take_snapshot)(void);
  /* In either, if that cannot be. `why` is what the daemon has done. */
  void (*refuse_snapshot)(const char *why);
};

/* Whether this process is a daemon's already. Needs no cx_create(). */
bool cx_daemon_has_client(void);
/* Before cx_create(). */
void cx_daemon_prepare(void);
/* Returns in the daemon. The client ends as the run does, or with a snapshot as its holder does. */
void cx_daemon_start(const struct cx_daemon *daemon);
/* In a process of the daemon: its end is a crash, whatever its status. */
void cx_daemon_is_dying(void);
/* In take_snapshot() and after: whether its connection can be served from memory. A sealed run's
 * input then has no file. A traced start-up gets the input's messages in the same way. */
bool cx_daemon_may_be_sealed(void);
/* First of all, once it is frozen. False if runs cannot start here. */
bool cx_daemon_is_frozen(void);
/* While frozen at its first wait, if it is to go on with no snapshot. */
void cx_daemon_goes_on(void);
/* In a runner, after cx_run(). */
void cx_daemon_run_ends(int exit_status);

/* ---- The keeper ---- */

/* With `is_personal` the roles are swapped: the caller becomes the snapshot's only runner, and a
 * frozen fork of it serves as the keeper, unseen. The origin then reports the runner's end. */
struct cx_outcome cx_keeper_prepare(bool is_personal);
/* Ends the keeper. If programs that runs have started live on, it calls `lingers` and stays to let
 * their calls pass. */
_Noreturn void cx_keeper_leave(void (*lingers)(void));
/* Whether runs from this snapshot can be sealed. */
bool cx_sealed_prepare(void);
/* Forks a runner. Returns its pid, 0 in the runner, or -errno. */
long cx_keeper_fork(void);

enum cx_event {
  CX_EVENT_NONE,
  CX_EVENT_RUNNER_ENDED, /* *status is its wait status */
  CX_EVENT_ORPHANED,     /* the origin is gone and the runner killed; the caller must exit */
};

/* Serves the watch for up to `micros`. */
enum cx_event cx_keeper_serve(long micros, int *status);
/* What the last runner was retired for. With CX_FORK or CX_FAIL the keeper has killed it. */
struct cx_outcome cx_runner_outcome(void);

/* ---- A runner ---- */

/* An input that is in memory, and not yet in the file that the program expects it in. */
struct cx_input {
  const char *path; /* as the program was given it, or null for standard input */
  struct stat file; /* which exists, with other contents */
  const uint8_t *data;
  size_t size;
  void (*make_real)(void); /* writes the file */
  bool has_no_file;        /* the program reads the memory itself */
};

/* Runs the program from the snapshot until it exits, and returns its exit status. With an input,
 * the run begins sealed: it is served from memory for as long as it cannot tell. */
int cx_run(const struct cx_input *input);
/* How many system calls the last run was spared; -1 unless it stayed sealed to its end. */
int cx_sealed_calls(void);
/* Whether it has left signals alone too, and so was spared most of our own calls. */
bool cx_run_was_quiet(void);
/* Before a run: whether the restore must be repeated for the sake of a kept thread that it left
 * asleep. One may have woken since, and with `stops_all` none may stay. A sealed run needs that. */
bool cx_threads_need_restoring(bool stops_all);
/* The least time that a kept thread had left until a deadline, of those with at least `least`, or
 * 0. In microseconds. */
int64_t cx_threads_deadline(int64_t least);
/* Puts the process back. If that fails the runner is retired, and must exit. */
bool cx_restore(void);
/* Marks the runner for replacement after this run, and returns false. */
bool cx_retire(struct cx_outcome why);
/* Compares all memory and kernel state with the keeper's. Returns only if they are equal. */
void cx_check(void);
void cx_drop_pending_signals(void);
/* Bounds the memory that the program has freed and that we keep. */
void cx_mappings_keep_at_most(size_t size);
/* What the last run would have spent on faults in a new process: one for each changed page. */
int64_t cx_spared_fault_micros(void);
/* From now on a run that stops its own process has ended, as in a persistent harness. */
void cx_end_runs_at_a_stop(void);
/* Whether the caller is the program, in a run that can still end in place. */
bool cx_in_run(void);
/* What _exit() does: ends the run, or failing that the process. */
_Noreturn void cx_exit(int status);

#endif
