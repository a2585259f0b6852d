/* What we use of AFL++'s runtime and its conventions. Every version from 4.04c on has these, but
 * for the weak ones. And what the files of this folder share. */
#ifndef AFL_PLUGIN_RUNTIME_AFL_AFL_H
#define AFL_PLUGIN_RUNTIME_AFL_AFL_H

#include "afl-plugin/runtime/fuzzer.h"

enum { AFL_CONTROL_FD = 198, AFL_STATUS_FD = 199, AFL_MAX_INPUT = 1 << 20 };
enum { AFL_LSAN_STATUS = 23, AFL_MSAN_STATUS = 86 };

void __afl_auto_init(void), __afl_manual_init(void);
int __afl_persistent_loop(unsigned count);
void __afl_coverage_on(void), __afl_coverage_off(void);

extern uint32_t __afl_already_initialized_forkserver;
extern uint8_t *__afl_area_ptr;
extern uint32_t __afl_map_size;
extern void *__afl_cmp_map;
extern int __afl_sharedmem_fuzzing;
extern uint8_t *__afl_fuzz_ptr;
extern uint32_t *__afl_fuzz_len;
extern __thread uint16_t __afl_prev_loc[16] __attribute__((tls_model("initial-exec")));
extern uint32_t __afl_connected __attribute__((weak));   /* after 4.04c */
extern uint32_t *__afl_child_sync __attribute__((weak)); /* 5.x: the futex word */

/* Private to each process. The pointers to parts are null until the handshake is near. */
struct afl {
  struct wire *wire;
  struct input *input;
  struct coverage *coverage;
  bool handed_over, is_ready, is_child;
  struct fuzzer fuzzer;
  struct cx_code start_undo, fork_undo;
  struct cx_wrapping start;
};

static inline struct afl *afl(void) { return cx_client(CLIENT_FUZZER); }

static inline const char *afl_variable(const char *name) {
  return cx_variable(afl()->fuzzer.environment, name);
}

/* input.c: at start, before the program can change its arguments or descriptors. */
void input_find_route(void);
/* The file that an argument names, if that is the route; or null. */
const char *input_path(void);
/* harness.c: stands in for __afl_persistent_loop(). */
int harness_next_iteration(unsigned count);
/* mutators.c: whether one may take the place of afl-fuzz's delivery, and leave shared memory stale.
 */
bool mutators_may_deliver(void);

#endif
