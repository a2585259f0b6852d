/* What we use of AFL++'s runtime and its conventions. Every version from 4.04c on has these, but
 * for the weak ones. */
#ifndef AFL_PLUGIN_RUNTIME_AFL_H
#define AFL_PLUGIN_RUNTIME_AFL_H

#include <stdint.h>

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
extern __thread uint16_t __afl_prev_loc __attribute__((tls_model("initial-exec")));
extern uint32_t __afl_connected __attribute__((weak));   /* after 4.04c */
extern uint32_t *__afl_child_sync __attribute__((weak)); /* 5.x: the futex word */

#endif
