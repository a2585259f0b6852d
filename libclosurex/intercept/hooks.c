/* Leads calls to the router from inside the runner, which is quicker than a report to the keeper.
 *
 * A hook only saves time. A call that misses it, or that it declines, goes to the kernel from an
 * address that the watch does not exempt, and so reaches the keeper. */
#include "libclosurex/emulate/seed/calls.h"
#include "libclosurex/intercept/intercept.h"
#include "libclosurex/policy/policy.h"
#include "libclosurex/process/process.h"

extern void _Exit(int status);

#pragma GCC visibility push(hidden)
#define SANITIZER(name, symbol) __attribute__((weak)) void name(void) __asm__(symbol)
SANITIZER(sanitizer_mmap, "_ZN11__sanitizer13internal_mmapEPvmiiiy");
SANITIZER(sanitizer_munmap, "_ZN11__sanitizer15internal_munmapEPvm");
SANITIZER(sanitizer_mprotect, "_ZN11__sanitizer17internal_mprotectEPvmi");
SANITIZER(sanitizer_madvise, "_ZN11__sanitizer16internal_madviseEmmi");
SANITIZER(sanitizer_clock, "_ZN11__sanitizer17MonotonicNanoTimeEv");
#pragma GCC visibility pop

static bool hook(struct cx_call *call) {
  struct cx_state *state = cx_state();
  if (cx_row_effects(call->number) & CX_READS_PID) state->asked_for_pid = true;
  if (state->run.is_under_way && state->generation != state->shared->generation) return false;
  call->caller = CX_MAIN_THREAD;
  call->reported = 0;
  struct cx_verdict verdict = cx_route(call);
  if (verdict.action == CX_ANSWER) call->number = verdict.result;
  return verdict.action == CX_ANSWER;
}

static bool replace(void (*function)(void), void (*replacement)(void)) {
  return function && cx_detour((uintptr_t)function, (uintptr_t)replacement, NULL) == 0;
}

static bool lies_in(const struct cx_library *library, uintptr_t function) {
  return cx_within((struct cx_range){function, function + 64}, library->code);
}

/* exit() runs every handler, flushes, and then calls this. So runs end exactly where they do under
 * the fork server. A program may define _Exit itself; libc's loads exit_group's number. */
bool cx_hook_exit(void) {
  struct cx_library libc = cx_libc();
  return lies_in(&libc, (uintptr_t)_Exit) &&
         cx_loads_call_number((uintptr_t)_Exit, SYS_exit_group) &&
         replace((void (*)(void))_Exit, (void (*)(void))cx_exit);
}

/* A sanitizer's allocator reads the clock only to pace itself. Kept away from the vDSO, that does
 * not count as a start-up that has stored the time. */
static uint64_t sanitizer_nanos(void) { return cx_clock(CLOCK_MONOTONIC) * 1000; }

void cx_hooks_install(void) {
  struct cx_library libc = cx_libc();
  cx_state()->gate.hook = hook;
  if (!cx_is_seeded()) replace(sanitizer_clock, (void (*)(void))sanitizer_nanos);
  if (!cx_uses(CX_HOOKS)) return;
  cx_sites_hook(&libc);
  /* clock() makes its call from inside the vDSO. In a static program it may be the program's own.
   */
  if (lies_in(&libc, (uintptr_t)clock) && !libc.is_executable && !cx_is_seeded())
    replace((void (*)(void))clock, (void (*)(void))cx_cputime_clock);
  replace(sanitizer_mmap, cx_gated_mmap);
  replace(sanitizer_munmap, cx_gated_munmap);
  replace(sanitizer_mprotect, cx_gated_mprotect);
  replace(sanitizer_madvise, cx_gated_madvise);
}
