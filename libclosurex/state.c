/* Creates the state, and the small services that all parts share. */
#include "libclosurex/state.h"
#include "libclosurex/arena.h"
#include "libclosurex/calls.h"
#include "libclosurex/gate.h"
#include "libclosurex/patch.h"

_Static_assert(offsetof(struct cx_state, gate_open) == CX_GATE_OPEN, "gate.h");
_Static_assert(offsetof(struct cx_state, shared) == CX_GATE_NOTES, "gate.h");
_Static_assert(offsetof(struct cx_shared, notes.flags) == 0, "gate.h");
_Static_assert(offsetof(struct cx_state, client) == CX_STATE_CLIENT, "gate.h");
_Static_assert(offsetof(struct cx_state, gate_stack) == CX_GATE_STACK, "gate.h");
_Static_assert(offsetof(struct cx_state, program_stack) == CX_GATE_PROGRAM_STACK, "gate.h");
_Static_assert((CX_NOTE_THREAD | CX_NOTE_CHILD | CX_NOTE_SPOILED) == CX_GATE_BARRED_BY, "gate.h");

static uint64_t measure_cycles_per_milli(void) {
  int64_t start = cx_clock(CLOCK_MONOTONIC), now = start;
  uint64_t first = cx_cycles();
  for (int i = 0; i < 10000 && now - start < 100; i++) now = cx_clock(CLOCK_MONOTONIC);
  return CX_MAX((cx_cycles() - first) * 1000 / CX_MAX(now - start, 1), 100000UL);
}

static void note_given_fd(int fd, void *context) {
  struct cx_state *state = context;
  if ((size_t)fd / 64 < CX_COUNT(state->given_fds)) state->given_fds[fd / 64] |= 1UL << fd % 64;
}

/* Calls whose results we use unchecked. With these arguments they do nothing. */
static bool has_basic_calls(struct cx_obstacle *obstacle) {
  static const short numbers[] = {SYS_fcntl,   SYS_getpid,       SYS_getppid,       SYS_gettid,
                                  SYS_madvise, SYS_rt_sigaction, SYS_rt_sigprocmask};
  for (size_t i = 0; i < CX_COUNT(numbers); i++) {
    long result = cx_syscall(numbers[i], -1, -1, -1, -1, 0, 0);
    if (result == -ENOSYS || result == -EPERM)
      return cx_blocked(obstacle, cx_call_name(numbers[i]), result, CX_CURE_FOR_A_CALL);
  }
  return true;
}

bool cx_state_create(struct cx_obstacle *obstacle) {
  if (!has_basic_calls(obstacle)) return false;
  struct cx_state *state = cx_arena_create();
  if (!state) return cx_out_of_memory(obstacle);
  state->has_avx2 = cx_has_avx2();
  state->cycles_per_milli = measure_cycles_per_milli();
  long result = cx_patch_write((uintptr_t)&cx_state_cell, &state, sizeof(void *));
  if (result < 0)
    return cx_blocked(obstacle, "changing code in memory", result,
                      "allow writes to /proc/self/mem, or mprotect of code, for this program");

  cx_each_fd("/proc/self/fd", note_given_fd, state);
  state->shared = cx_allocate(sizeof *state->shared, true);
  return true;
}

void *cx_client(void) { return cx_state() ? cx_state()->client : NULL; }

void cx_set_client(void *client) { cx_state()->client = client; }

void cx_work_aside(void (*work)(void *), void *argument) {
  cx_call_on_stack(work, argument, cx_state()->own_stack);
}

int64_t cx_micros(void) { return (int64_t)(cx_cycles() / (cx_state()->cycles_per_milli / 1000)); }

const struct cx_counters *cx_counters(void) { return &cx_state()->shared->counters; }

int64_t cx_faults(void) {
  struct rusage usage = {0};
  cx_sys(getrusage, RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

bool cx_spoil(int cause) {
  if (!cx_noted(CX_NOTE_SPOILED)) cx_notes()->spoiled_by = cause;
  cx_note(CX_NOTE_SPOILED);
  return false;
}

int cx_spoiled_by(void) {
  return cx_noted(CX_NOTE_SPOILED) ? cx_notes()->spoiled_by : CX_CAUSE_NONE;
}

bool cx_blocked(struct cx_obstacle *obstacle, const char *what, long result, const char *cure) {
  cx_format(obstacle->reason, "%s", what);
  if (result < 0)
    cx_append(obstacle->reason, sizeof obstacle->reason, ": %s (errno %ld)", cx_error_text(result),
              -result);
  obstacle->cure = cure;
  return false;
}

bool cx_out_of_memory(struct cx_obstacle *obstacle) {
  return cx_blocked(obstacle, "mapping ClosureX's own memory", -ENOMEM,
                    "raise afl-fuzz's -m or ulimit -v");
}
