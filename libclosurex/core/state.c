/* Creates the state, and the small services that all parts share. */
#include <pthread.h>
#include <sys/prctl.h>

#include "libclosurex/core/arena.h"
#include "libclosurex/core/threads.h"

_Static_assert(CX_NOTE_RETIRED == CX_GATE_BARRED_BY, "gate.h");

static uint64_t measure_cycles_per_milli(void) {
  int64_t start = cx_clock(CLOCK_MONOTONIC), now = start;
  uint64_t first = cx_cycles();
  for (int i = 0; i < 10000 && now - start < 100; i++) now = cx_clock(CLOCK_MONOTONIC);
  return CX_MAX((cx_cycles() - first) * 1000 / CX_MAX(now - start, 1), 100000UL);
}

/* Calls whose results we use unchecked. With these arguments they do nothing. */
static struct cx_outcome try_basic_calls(void) {
  static const short numbers[] = {SYS_fcntl,   SYS_getpid,       SYS_getppid,       SYS_gettid,
                                  SYS_madvise, SYS_rt_sigaction, SYS_rt_sigprocmask};
  for (size_t i = 0; i < CX_COUNT(numbers); i++) {
    long result = cx_syscall(numbers[i], -1, -1, -1, -1, 0, 0);
    if (result == -ENOSYS || result == -EPERM) return cx_need(cx_call_name(numbers[i]), result);
  }
  return CX_OK;
}

static void find_rseq(struct cx_state *state) {
  const ptrdiff_t *offset = (const void *)cx_libc_symbol("__rseq_offset");
  const unsigned *size = (const void *)cx_libc_symbol("__rseq_size");
  if (!offset || !size) return;
  state->has_rseq = true;
  state->rseq_offset = *offset;
  state->rseq_size = *size;
}

struct cx_outcome cx_state_create(uint32_t disabled) {
  if (!cx_knows_libc())
    return cx_must_fork("the program's libc is not glibc, or is static without the option -static",
                        0, "link the program with glibc in the usual way");
  CX_TRY(try_basic_calls());
  struct cx_state *state = cx_arena_create();
  if (!state) return cx_need_memory(false);
  state->disabled = disabled;
  find_rseq(state);
  state->micros_per_cycle = UINT64_MAX / measure_cycles_per_milli() * 1000;
  long result = cx_patch_write((uintptr_t)&cx_gate_cell, &state, sizeof(void *));
  if (result < 0)
    return cx_must_fork("changing code in memory", result,
                        "allow writes to /proc/self/mem, or mprotect of code, for this program");
  state->has_wide_vectors = cx_uses(CX_WIDE_VECTORS) && cx_has_wide_vectors();
  state->shared = cx_allocate(sizeof *state->shared, true);
  state->gate.notes = (const uint32_t *)&state->shared->notes.flags;
  return CX_OK;
}

void cx_set_client(int index, void *client) { cx_state()->gate.clients[index] = client; }

void cx_set_wrapping(struct cx_wrapping *wrapping) { cx_state()->gate.wrapping = wrapping; }

bool cx_uses(enum cx_optimisation optimisation) {
  return !(cx_state()->disabled >> optimisation & 1);
}

/* Our stack ends where the state begins. */
void cx_work_aside(void (*work)(void *), void *argument) {
  cx_call_on_stack(work, argument, cx_state());
}

int64_t cx_micros(void) {
  return (int64_t)((unsigned __int128)cx_cycles() * cx_state()->micros_per_cycle >> 64);
}

const struct cx_counters *cx_counters(void) { return &cx_state()->shared->counters; }

int64_t cx_faults(void) {
  struct rusage usage = {0};
  cx_sys(getrusage, RUSAGE_THREAD, &usage);
  return usage.ru_minflt + usage.ru_majflt;
}

int64_t cx_replacement_cost(void) { return CX_MAX(cx_state()->shared->replacement_cost, 300); }

bool cx_take_file_marks(void) {
  bool were_marked = cx_state()->shared->has_marked_files;
  if (were_marked) cx_state()->shared->has_marked_files = false;
  return were_marked;
}

pid_t *cx_find_thread_id(void) {
  pid_t *address = NULL, id = (pid_t)cx_sys(gettid), *block = (pid_t *)pthread_self();
  if (cx_sys(prctl, PR_GET_TID_ADDRESS, &address) == 0 && address && *address == id) return address;
  for (size_t i = 0; i < 256; i++)
    if (block[i] == id) return &block[i];
  return NULL;
}

size_t cx_kept_threads(void) { return cx_state()->threads ? cx_state()->threads->count : 0; }

struct timespec cx_quick_clock(clockid_t clock) {
  const struct cx_state *state = cx_state();
  struct timespec now = {0};
  if (!state->vdso_clock || state->vdso_clock(clock, &now)) cx_sys(clock_gettime, clock, &now);
  return now;
}
