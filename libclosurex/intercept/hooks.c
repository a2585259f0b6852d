/* Leads calls to the router from inside the runner, which is quicker than a report to the keeper.
 *
 * A hook only saves time. A call that misses it, or that it declines, goes to the kernel from an
 * address that the watch does not exempt, and so reaches the keeper. */
#include <sys/random.h>

#include "libclosurex/core/threads.h"
#include "libclosurex/emulate/seed/calls.h"
#include "libclosurex/intercept/intercept.h"
#include "libclosurex/policy/policy.h"

extern void _Exit(int status);

#pragma GCC visibility push(hidden)
#define SANITIZER(name, symbol) __attribute__((weak)) void name(void) __asm__(symbol)
SANITIZER(sanitizer_mmap, "_ZN11__sanitizer13internal_mmapEPvmiiiy");
SANITIZER(sanitizer_munmap, "_ZN11__sanitizer15internal_munmapEPvm");
SANITIZER(sanitizer_mprotect, "_ZN11__sanitizer17internal_mprotectEPvmi");
SANITIZER(sanitizer_madvise, "_ZN11__sanitizer16internal_madviseEmmi");
SANITIZER(sanitizer_gettid, "_ZN11__sanitizer6GetTidEv");
SANITIZER(sanitizer_clock, "_ZN11__sanitizer17MonotonicNanoTimeEv");
#pragma GCC visibility pop
__attribute__((weak)) void static_clock(void) __asm__("clock_gettime");

/* A child has a copy of our state, or even shares it. */
static int find_caller(const struct cx_state *state) {
  if (cx_noted(CX_NOTE_CHILD) && cx_sys(getpid) != state->pid) return CX_DESCENDANT;
  if (!cx_noted(CX_NOTE_THREAD) || cx_thread_pointer() == state->thread_pointer)
    return CX_MAIN_THREAD;
  CX_EACH_THREAD(thread) if (thread->pointer == cx_thread_pointer()) return CX_KEPT_THREAD;
  return CX_OTHER_THREAD;
}

static bool is_ahead_of_snapshot(const struct cx_state *state) {
  return !state->frame && !state->policy;
}

/* malloc asks for one word, to catch double frees with. */
static bool draws_random_bytes(const struct cx_call *call) {
  struct stat file = {0};
  if (call->number == SYS_read)
    return cx_sys(fstat, call->arg[0], &file) == 0 && cx_is_random_device(&file);
  return call->number == SYS_getrandom &&
         (call->arg[1] != sizeof(long) || call->arg[2] != GRND_NONBLOCK);
}

static bool hook(struct cx_call *call) {
  struct cx_state *state = cx_state();
  call->caller = state->run.is_under_way ? find_caller(state) : CX_MAIN_THREAD;
  atomic_thread_fence(memory_order_acquire);
  if (state->run.is_under_way && state->generation != state->shared->generation) return false;
  if (is_ahead_of_snapshot(state) &&
      (call->number == SYS_getpid || call->number == SYS_gettid || call->number == SYS_getppid))
    state->pid_asker = (pid_t)cx_sys(getpid);
  if (is_ahead_of_snapshot(state) && draws_random_bytes(call))
    state->value_asker = (pid_t)cx_sys(getpid);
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

/* A sanitizer's allocator reads the clock only to pace itself. Kept away from the vDSO until the
 * snapshot, that does not count as a start-up that has stored the time. */
static uint64_t sanitizer_nanos(void) {
  if (!cx_state()->run.is_under_way) return cx_clock(CLOCK_MONOTONIC) * 1000;
  struct timespec now = cx_quick_clock(CLOCK_MONOTONIC);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

static int get_clock(clockid_t clock, struct timespec *time) {
  struct cx_call call = {.number = SYS_clock_gettime, {clock, (uintptr_t)time}};
  if (is_ahead_of_snapshot(cx_state()) && cx_state()->gate.is_open)
    cx_state()->value_asker = (pid_t)cx_sys(getpid);
  bool is_cpu = clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
  int result = (int)(is_cpu ? cx_program_call(&call) : cx_state()->vdso_clock(clock, time));
  if (result < 0) errno = -result;
  return result < 0 ? -1 : 0;
}

/* A static program may define the function itself. libc's makes the call if the vDSO cannot. */
static bool is_libcs_clock(const struct cx_library *libc, uintptr_t function) {
  enum { LONGEST = 128 };
  for (struct cx_site site = {.call = function};
       cx_find_site(&site, CX_MIN(function + LONGEST, libc->code.end));)
    if (site.number == SYS_clock_gettime) return true;
  return false;
}

/* For these the vDSO makes the call, out of reach of a site's hook. */
static void hook_cpu_clocks(const struct cx_library *libc) {
  struct cx_library vdso = cx_vdso();
  uintptr_t own =
      libc->is_executable ? (uintptr_t)static_clock : cx_function_in(libc, "clock_gettime");
  cx_state()->vdso_clock = (void *)cx_function_in(&vdso, CX_VDSO_NAME("clock_gettime"));
  if (own && (!libc->is_executable || is_libcs_clock(libc, own)) && cx_state()->vdso_clock)
    cx_detour(own, (uintptr_t)get_clock, NULL);
}

void cx_hooks_install(void) {
  struct cx_library libc = cx_libc();
  cx_state()->gate.hook = hook;
  if (!cx_is_seeded()) replace(sanitizer_clock, (void (*)(void))sanitizer_nanos);
  cx_asan_globals_hook();
  if (!cx_uses(CX_HOOKS)) return;
  cx_sites_hook(&libc);
  struct cx_library threads = cx_libpthread();
  if (threads.code.start) cx_sites_hook(&threads);
  if (!cx_is_seeded()) hook_cpu_clocks(&libc);
  replace(sanitizer_gettid, cx_gated_gettid);
  replace(sanitizer_mmap, cx_gated_mmap);
  replace(sanitizer_munmap, cx_gated_munmap);
  replace(sanitizer_mprotect, cx_gated_mprotect);
  replace(sanitizer_madvise, cx_gated_madvise);
}
