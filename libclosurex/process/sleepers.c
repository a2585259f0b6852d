/* See sleepers.h. */
#include <linux/futex.h>

#include "libclosurex/process/process.h"
#include "libclosurex/process/sleepers.h"
#include "libclosurex/process/stopping.h"

#define FOREVER (INT64_MAX / 4)

enum { LONG_SLEEP = 80000, RENEWED_AFTER_SHARE = 8, MOST_HELD_FILES = 128 };
enum { THREAD_CPU_CLOCK = 6 };

struct cx_sleep {
  int64_t micros;            /* how long the wait had left; 0 unless it is a plain sleep */
  struct timespec *deadline; /* in the program's memory, if the wait has one */
  clockid_t clock;
  int file; /* its /proc/self/task/ID/stat, or -1 */
  bool has_begun;
  int64_t began, first_nanos, nanos; /* CPU time: at the snapshot; when it fell asleep */
};

static struct cx_wait parse_wait(const char *text) {
  struct cx_wait wait = {.call.number = -1};
  if (*text < '0' || *text > '9') return wait; /* "running", or -1 in a page fault */
  wait.call.number = (long)cx_parse(&text, 10);
  unsigned long words[CX_COUNT(wait.call.arg) + 2] = {0};
  for (size_t i = 0; i < CX_COUNT(words) && (text = cx_after(text, " 0x")); i++)
    words[i] = cx_parse(&text, 16);
  cx_copy(wait.call.arg, words, sizeof wait.call.arg);
  wait.sp = words[CX_COUNT(words) - 2];
  wait.pc = words[CX_COUNT(words) - 1];
  return wait;
}

static long open_about(pid_t id, const char *name) {
  char path[48];
  cx_format(path, "/proc/self/task/%d/%s", id, name);
  return cx_open(path, O_RDONLY);
}

struct cx_wait cx_wait_of(pid_t id) {
  char text[200] = "";
  long file = open_about(id, "syscall");
  cx_sys(read, file, text, sizeof text - 1);
  cx_sys(close, file);
  return parse_wait(text);
}

static int64_t cpu_nanos(const struct cx_thread *thread) {
  struct timespec used = {0};
  cx_sys(clock_gettime, ~(unsigned)thread->id << 3 | THREAD_CPU_CLOCK, &used);
  return used.tv_sec * 1000000000 + used.tv_nsec;
}

static int64_t micros_in(const struct timespec *time) {
  return time->tv_sec >= FOREVER / 1000000 ? FOREVER
                                           : time->tv_sec * 1000000 + time->tv_nsec / 1000;
}

/* Addresses from a call that has not been made yet may be bad. The kernel says so for us. */
static bool is_readable(uintptr_t address) { return cx_sys(faccessat, -1, address, 0) != -EFAULT; }

static void set_limit(struct cx_sleep *sleep, uintptr_t address, bool is_deadline,
                      clockid_t clock) {
  struct timespec *limit = (struct timespec *)address, saved = {0};
  if (limit &&
      (!is_readable(address) || limit->tv_sec < 0 || (unsigned long)limit->tv_nsec >= 1000000000))
    return;
  sleep->micros = limit ? micros_in(limit) : FOREVER;
  if (!is_deadline || sleep->micros == FOREVER) return;
  sleep->micros = CX_MAX(sleep->micros - cx_clock(clock), 1);
  sleep->clock = clock;
  saved = *limit;
  if (cx_sys(clock_gettime, clock, limit) < 0) return; /* a constant */
  *limit = saved;
  sleep->deadline = limit;
}

/* A wait on a descriptor is none: each run has new pipes and sockets. */
static void describe(struct cx_sleep *sleep, const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  int operation = (int)arg[1] & FUTEX_CMD_MASK;
  switch (call->number) {
  case SYS_futex:
    if ((operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) && arg[0] % 4 == 0 &&
        is_readable(arg[0]) && *(const uint32_t *)arg[0] == (uint32_t)arg[2])
      set_limit(sleep, arg[3], operation == FUTEX_WAIT_BITSET,
                arg[1] & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC);
    break;
  case SYS_clock_nanosleep:
    if (arg[2]) set_limit(sleep, arg[2], arg[1] & TIMER_ABSTIME, (clockid_t)arg[0]);
    break;
  case SYS_nanosleep:
    if (arg[0]) set_limit(sleep, arg[0], false, 0);
    break;
  case SYS_rt_sigtimedwait: set_limit(sleep, arg[2], false, 0); break;
  case SYS_pause:
  case SYS_rt_sigsuspend: set_limit(sleep, 0, false, 0); break;
  default: break;
  }
}

bool cx_sleep_prepare(struct cx_thread *thread) {
  struct cx_sleep *sleep = thread->sleep = cx_allocate(sizeof *sleep, false);
  if (!sleep) return false;
  describe(sleep, &thread->wait.call);
  sleep->first_nanos = cpu_nanos(thread);
  bool is_worth_a_file =
      sleep->micros >= LONG_SLEEP && thread - cx_state()->threads->all < MOST_HELD_FILES;
  sleep->file = is_worth_a_file ? (int)CX_MAX(cx_hide_fd(open_about(thread->id, "stat")), -1) : -1;
  return true;
}

bool cx_is_sleeper(const struct cx_thread *thread) { return thread->sleep->micros >= LONG_SLEEP; }

int64_t cx_threads_deadline(int64_t least) {
  int64_t nearest = FOREVER;
  CX_EACH_THREAD(thread)
  if (thread->sleep->deadline && thread->sleep->micros >= least)
    nearest = CX_MIN(nearest, thread->sleep->micros);
  return nearest == FOREVER ? 0 : nearest;
}

/* Or a watchdog would fire in every run, once the snapshot is older than its patience. */
void cx_sleep_renew(struct cx_thread *thread) {
  struct cx_sleep *sleep = thread->sleep;
  sleep->began = cx_micros();
  if (!sleep->deadline) return;
  int64_t due = cx_clock(sleep->clock) + sleep->micros;
  if (due > micros_in(sleep->deadline))
    *sleep->deadline = (struct timespec){due / 1000000, due % 1000000 * 1000};
}

static bool is_in_its_call(const struct cx_thread *thread) {
  if (thread->place != CX_IN_PROGRAM) return false;
  int held = thread->sleep->file;
  long file = held < 0 ? open_about(thread->id, "stat") : held;
  bool is_blocked = file >= 0 && !cx_is_runnable(file);
  if (held < 0) cx_sys(close, file);
  /* It may have been blocked in a page fault on its way there. */
  return is_blocked && (thread->sleep->has_begun ||
                        cx_wait_of(thread->id).call.number == thread->wait.call.number);
}

void cx_await_sleep(struct cx_thread *thread) {
  struct cx_sleep *sleep = thread->sleep;
  struct cx_patience patience = {0};
  while (!(sleep->has_begun = is_in_its_call(thread)) && cx_give_way(&patience, LONG_SLEEP / 2))
    continue;
  sleep->nanos = cpu_nanos(thread);
  thread->earlier_nanos = sleep->nanos - sleep->first_nanos;
}

/* A thread that the run has woken may not have had the CPU yet, so its clock alone does not tell.
 */
bool cx_has_slept(const struct cx_thread *thread) {
  const struct cx_sleep *sleep = thread->sleep;
  return sleep->has_begun && cx_uses(CX_SLEEPING_THREADS) &&
         cx_micros() - sleep->began < sleep->micros / RENEWED_AFTER_SHARE &&
         is_in_its_call(thread) && cpu_nanos(thread) == sleep->nanos;
}

bool cx_has_overslept(const struct cx_thread *thread) {
  const struct cx_sleep *sleep = thread->sleep;
  return sleep->has_begun && cx_micros() - sleep->began > 2 * (sleep->micros / RENEWED_AFTER_SHARE);
}

void cx_sleep_end(struct cx_thread *thread) {
  thread->sleep->has_begun = false;
  if (!cx_is_sleeper(thread))
    thread->earlier_nanos = cpu_nanos(thread) - thread->sleep->first_nanos;
}

bool cx_threads_sleep_for_good(void) {
  CX_EACH_THREAD(thread)
  if (!thread->sleep->has_begun || thread->sleep->micros != FOREVER ||
      !cx_uses(CX_SLEEPING_THREADS))
    return false;
  return true;
}
