/* All that afl/, which knows AFL++, and server/, which knows snapshots, know of each other. */
#ifndef AFL_PLUGIN_RUNTIME_FUZZER_H
#define AFL_PLUGIN_RUNTIME_FUZZER_H

#include "libclosurex/snapshot.h"

/* What the process was started with. Copies, since the program may change its environment. */
struct fuzzer {
  char **arguments, **environment;
  bool is_attached, is_persistent, is_deferred;
  /* The fuzzer may start more servers than one: for its -c binary, and for each -w binary. */
  enum { SERVER_MAIN, SERVER_CMPLOG, SERVER_SANITIZER } role;
  pid_t pid;
  char out_folder[1024]; /* absolute; or empty */
  /* A fuzzer that tells us nothing, unlike afl-fuzz; and what the user says instead, or null. */
  bool is_other;
  const char *named_folder, *named_input;
};

enum { LARGEST_SAMPLE = 1 << 20 };

/* An input that is borrowed, and one that is kept. */
struct bytes {
  const uint8_t *start;
  size_t size;
};
struct sample {
  size_t size;
  uint8_t bytes[LARGEST_SAMPLE];
};

static inline struct bytes bytes_of(const struct sample *sample) {
  return (struct bytes){sample->bytes, sample->size};
}

enum { CLIENT_SERVER, CLIENT_FUZZER }; /* for cx_client() */

/* ==== afl/ ==== */

/* ---- Taking over from the fuzzer's own runtime ---- */

void fuzzer_look(struct fuzzer *fuzzer, char **arguments, char **environment);
/* Whether the fuzzer's runtime would start its server in the usual way. */
struct cx_outcome fuzzer_allows_takeover(const struct fuzzer *fuzzer);
/* Needs cx_create(). From here on, starting that server leads to the functions at the end. */
struct cx_outcome fuzzer_take_over(const struct fuzzer *fuzzer);
/* Starts the server here, unless it has been started. `if_early`: only if the user has asked. */
void fuzzer_start(bool if_early);
/* For when the fuzzer's own server is left in charge: its loop would keep state from run to run.
 * False if that cannot be prevented. */
bool fuzzer_fork_for_each_run(void);
/* The exit status that the user has declared a crash, or -1. */
int fuzzer_crash_status(const struct fuzzer *fuzzer);
/* Whether a mutator that is not ours may talk to the program itself. */
bool fuzzer_has_foreign_mutator(void);
/* Whether the fuzzer runs another binary between our runs. */
bool fuzzer_has_other_servers(void);
bool fuzzer_has_our_mutator(const struct fuzzer *fuzzer);

/* ---- libFuzzer's interface. None of this needs cx_create(). ---- */

typedef size_t mutate_function(uint8_t *data, size_t size, size_t most, unsigned seed);
typedef size_t cross_over_function(const uint8_t *first, size_t first_size, const uint8_t *second,
                                   size_t second_size, uint8_t *child, size_t most, unsigned seed);

/* Discards the coverage of a run in which the harness returns -1. */
void fuzzer_heed_rejections(void);
/* With no fuzzer: the loop goes on while feed_next() has put an input in place, and the driver
 * begins with the inputs that give_next() has. */
bool fuzzer_replay_loop(bool (*feed_next)(void));
void fuzzer_replay_driver(bool (*give_next)(struct bytes *input));
bool own_mutator_exists(void);
void own_mutator_set(mutate_function *mutator, cross_over_function *crosser);
/* Whether libclosurex-mutator.so has started this process, which will then do nothing but mutate.
 */
bool own_mutator_prepare(char **environment);

/* ---- Requests and answers ----
 *
 * Every request gets exactly one answer, although the process that serves it can be killed at any
 * instruction. How far the answer has got is in shared memory, and its parent finishes the job. */

/* Before the handshake. */
struct cx_outcome wire_prepare(void);
/* After it: AFL++ has read the first request. */
void wire_adopt_request(void);
bool wire_uses_futex(void);
bool wire_has_request(void);
bool wire_is_readable(int millis);
bool wire_fuzzer_is_gone(void);

/* Waits for a request, unless one is still to be served. False if the fuzzer has closed the pipe.
 */
bool wire_await_request(void);
/* Whether the fuzzer says that it killed the last run. */
bool wire_follows_timeout(void);

/* In a runner. */
void wire_run_begins(void);
void wire_run_ends(int exit_status);
/* Reports the run. False if only the runner's own end can report it. */
bool wire_report(void);

/* In its parent: sends the pid, which starts the fuzzer's timer, unless it has one. */
void wire_announce(pid_t pid);
bool wire_has_announced(void);
/* If not, a short run may send it with its status. */
bool wire_wants_pid_first(void);
/* Does that if a run is under way. */
void wire_announce_if_running(pid_t pid);
/* Sends whatever is missing of the answer. */
void wire_answer(pid_t pid, int wait_status);
/* After a runner's death: answers for its run. False if it was not in one. */
bool wire_settle(pid_t pid, int wait_status);
/* Whether the fuzzer may take a run that has ended so for a crash. */
bool wire_is_crash(int wait_status);
/* The run is to be served again from its start. */
void wire_take_back(void);

/* ---- The input ---- */

/* Whether the file that the user has named is standard input, or stands in an argument. */
bool input_name_fits(const struct fuzzer *fuzzer);
/* Just before the handshake. */
void input_choose(void);
/* Just after it. Moves the shared memory that we asked for out of reach of overflows. */
void input_move_aside(void);
/* The file that the program gets its input from, if that is certain. */
bool input_identify(struct stat *file);
/* Fills in the path, and the bytes that are in shared memory. */
void input_describe(struct cx_input *input);
/* That memory, or null. */
const void *input_map(void);
/* Whether the file, or standard input in particular, is filled from shared memory. */
bool input_is_copied(void);
bool input_is_copied_to_stdin(void);
/* Whether the program can see the file's bytes without a call. */
bool input_is_mapped(void);
/* Whether it has no hold on the file, but for standard input if that is the route. */
bool input_has_one_way_in(void);
/* What the program has done that would keep later inputs from a snapshot taken now, or null. */
const char *input_obstacle(void);
/* Returns 0 or -errno. */
long input_deliver(void);
/* Whether the last run has moved through standard input, or the program reads shared memory. */
bool input_was_read(void);
/* For a run that is served a second time. */
void input_rewind(void);
/* A run may have changed the file in a way that stat does not show. */
void input_discard_file(void);

/* ---- Other inputs in its place, for iterations that the fuzzer does not see ---- */

bool feed_is_possible(void);
/* Copies the input that is there now. */
bool feed_look(struct sample *sample);
bool feed(struct bytes bytes);
/* Whole files. Both take a descriptor or -errno, and close it. */
bool feed_read_file(long fd, struct sample *sample);
bool feed_write_file(long fd, struct bytes bytes);

/* ---- Coverage, of which a snapshot holds what the program had counted ---- */

/* In the origin, at the handshake. */
bool coverage_prepare(void);
/* The fuzzer's map, whether or not the program has coverage switched on. */
void *coverage_map(void);
/* CmpLog's, or null. */
void *coverage_comparisons(void);
/* For a run that is served a second time. */
void coverage_clear(void);
bool coverage_save(void);
/* Into the map that the fuzzer has just cleared. */
void coverage_replay(void);
/* Takes the map's page faults now, so that no run has to explain them. */
void coverage_populate(void);

/* ==== server/ ==== */

/* Just before the handshake. False leaves the fuzzer's own server in charge. */
bool server_prepare(void);
/* Stands in for that server's first fork(), and returns only in children. */
void server_serve(void);
/* In such a child, where the fuzzer's runtime returns to the program. */
void server_follow_plan(void);
/* At a persistent harness's first iteration, and at the end of each. */
void server_reach_loop(void), server_end_iteration(void);
/* Before a snapshot there: lets other threads come to rest. Returns whether there are any. */
bool server_await_threads(void);
/* Before the first of those, and after the second: whether the iteration is a warm-up or the like,
 * which no run ends with. `count` is the loop's. */
bool server_begin_iteration_unseen(unsigned count), server_end_iteration_unseen(void);

#endif
