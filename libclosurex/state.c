/* The arena that holds our data and our stacks. */
#include "libclosurex/state.h"
#include "libclosurex/calls.h"
#include "libclosurex/gate.h"
#include "libclosurex/patch.h"

_Static_assert(offsetof(struct cx_state, gate_open) == CX_GATE_OPEN, "gate.h");
_Static_assert(offsetof(struct cx_state, shared) == CX_GATE_NOTES, "gate.h");
_Static_assert(offsetof(struct cx_shared, notes.flags) == 0, "gate.h");
_Static_assert(offsetof(struct cx_state, gate_stack) == CX_GATE_STACK, "gate.h");
_Static_assert(offsetof(struct cx_state, program_stack) == CX_GATE_PROGRAM_STACK, "gate.h");
_Static_assert((CX_NOTE_THREAD | CX_NOTE_CHILD | CX_NOTE_SPOILED) == CX_GATE_BARRED_BY, "gate.h");

/* Addresses only: just what is allocated gets mapped. */
#define ARENA_SIZE CX_GIB
#define PARKING_SIZE (64 * CX_GIB)
#define DISTANCE (512 * CX_GIB)
#define STACK_SIZE (128 * 1024UL)

static bool map_at(uintptr_t address, size_t size, int flags) {
  flags |= MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
  long result = cx_sys(mmap, address, size, CX_READ_WRITE, flags, -1, 0);
  if (!cx_failed(result) && (uintptr_t)result != address) cx_sys(munmap, result, size);
  if ((uintptr_t)result != address) return false;
  cx_sys(madvise, address, size, MADV_NOHUGEPAGE);
  return true;
}

/* Small private parts are packed together, since a new runner faults on each page that it writes.
 */
void *cx_allocate(size_t size, bool shared) {
  struct cx_state *state = cx_state();
  uintptr_t mapped = cx_page_up(state->arena_used);
  uintptr_t start = shared || size >= CX_PAGE ? mapped : (state->arena_used + 63) & ~63UL;
  uintptr_t end = shared ? cx_page_up(start + size) : start + size;
  if (end > state->arena.end) return NULL;
  if (end > mapped && !map_at(mapped, cx_page_up(end) - mapped, shared ? MAP_SHARED : MAP_PRIVATE))
    return NULL;
  state->arena_used = end;
  return (void *)start;
}

static void *allocate_stack(void) {
  char *base = cx_allocate(STACK_SIZE, false);
  return base ? base + STACK_SIZE : NULL;
}

/* A signal that arrives inside a hook runs its handler on this stack, so it grows as the program's
 * own does. */
static void *map_gate_stack(uintptr_t top) {
  return map_at(top - STACK_SIZE, STACK_SIZE, MAP_PRIVATE | MAP_GROWSDOWN) ? (void *)top : NULL;
}

static bool is_free(uintptr_t start, size_t size) {
  long probe = cx_sys(mmap, start, size, PROT_NONE, CX_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (cx_failed(probe)) return probe == -ENOMEM; /* an address-space limit: we cannot tell */
  cx_sys(munmap, probe, size);
  return (uintptr_t)probe == start;
}

/* Looks for room at some distance from where mmap puts things, and maps its first page. */
static uintptr_t place_arena(void) {
  long near = cx_sys(mmap, NULL, CX_PAGE, PROT_NONE, CX_ANONYMOUS, -1, 0);
  if (cx_failed(near)) return 0;
  cx_sys(munmap, near, CX_PAGE);
  /* The last ones get past the 4 TiB that newer sanitizers reserve right there. */
  static const long steps[] = {-1, -2, -3, 1, 2, 3, -10, -11, -12};
  for (size_t i = 0; i < CX_COUNT(steps); i++) {
    uintptr_t start = (near + steps[i] * DISTANCE) & ~(CX_GIB - 1);
    if (is_free(start, ARENA_SIZE + PARKING_SIZE) && map_at(start, CX_PAGE, MAP_PRIVATE))
      return start;
  }
  return 0;
}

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
      return cx_blocked(obstacle, cx_call_name(numbers[i]), result,
                        "allow the call in the container's seccomp profile");
  }
  return true;
}

bool cx_state_create(struct cx_obstacle *obstacle) {
  if (!has_basic_calls(obstacle)) return false;
  uintptr_t start = place_arena();
  if (!start) return cx_out_of_memory(obstacle);
  struct cx_state *state = (struct cx_state *)start;
  state->arena = (struct cx_range){start, start + ARENA_SIZE};
  state->parking = (struct cx_range){state->arena.end, state->arena.end + PARKING_SIZE};
  state->arena_used = start + sizeof *state;
  state->cycles_per_milli = measure_cycles_per_milli();
  long result = cx_patch_write((uintptr_t)&cx_state_cell, &start, sizeof start);
  if (result < 0)
    return cx_blocked(obstacle, "changing code in memory", result,
                      "allow writes to /proc/self/mem, or mprotect of code, for this program");

  cx_each_fd("/proc/self/fd", note_given_fd, state);
  state->gate_stack = map_gate_stack(state->arena.end);
  state->own_stack = allocate_stack();
  uintptr_t top = (uintptr_t)allocate_stack();
  state->signal_stack = (struct cx_range){top - STACK_SIZE, top};
  state->shared = cx_allocate(sizeof *state->shared, true);
  return (state->gate_stack && state->own_stack && top && state->shared) ||
         cx_out_of_memory(obstacle);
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
