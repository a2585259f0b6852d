/* Persistent harnesses: __AFL_LOOP, which AFL++'s libFuzzer driver uses too. Every run is the first
 * iteration, or the first after the warm-up inputs, and ends where the next would begin. */
#include "afl-plugin/runtime/afl/afl.h"

extern int __lsan_do_recoverable_leak_check(void) __attribute__((weak));
extern void __asan_init(void) __attribute__((weak));

static bool (*feed_for_replay)(void);
static bool in_loop; /* in the program's memory, so that it is restored with it */

static bool has_leaked(void) {
  return __lsan_do_recoverable_leak_check && !__asan_init && __lsan_do_recoverable_leak_check();
}

static void begin_iteration(void) {
  in_loop = true;
  /* As under AFL++, what came before the loop is not counted. */
  cx_zero(__afl_area_ptr, __afl_map_size);
  __afl_area_ptr[0] = 1;
  cx_zero(__afl_prev_loc, sizeof __afl_prev_loc);
}

int harness_next_iteration(unsigned count) {
  if (in_loop) {
    bool was_unseen = server_end_iteration_unseen();
    server_end_iteration();
    if (has_leaked()) cx_exit(AFL_LSAN_STATUS);
    if (!was_unseen) cx_exit(0);
  }
  begin_iteration();
  if (server_begin_iteration_unseen(count)) return 1;
  if (server_await_threads()) begin_iteration();
  server_reach_loop();
  return 1;
}

static int only_iteration(unsigned count) {
  (void)count;
  if (in_loop) cx_exit_now(has_leaked() ? AFL_LSAN_STATUS : 0);
  begin_iteration();
  return 1;
}

bool fuzzer_fork_for_each_run(void) {
  return cx_detour((uintptr_t)__afl_persistent_loop, (uintptr_t)only_iteration, NULL) == 0;
}

static int replayed_iteration(unsigned count) {
  (void)count;
  return feed_for_replay();
}

bool fuzzer_replay_loop(bool (*feed_next)(void)) {
  feed_for_replay = feed_next;
  return cx_detour((uintptr_t)__afl_persistent_loop, (uintptr_t)replayed_iteration, NULL) == 0;
}
