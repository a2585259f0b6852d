/* The system calls as a seeded program sees them, and among them those that wait. */
#include <linux/futex.h>

#include "libclosurex/emulate/seed/calls.h"

static _Atomic long quick_sleeps = INT64_MAX;

void cx_seed_limit_sleeps(long count) { quick_sleeps = count; }

/* Yields, since a program may sleep so that another thread or process gets on. */
static long nap(int64_t length) {
  struct timespec real = cx_as_timespec(CX_MAX(length, 0));
  if (quick_sleeps == INT64_MAX || quick_sleeps-- > 0) return cx_sys(sched_yield);
  return cx_program_call(&(struct cx_call){.number = SYS_nanosleep, {(uintptr_t)&real}});
}

static long sleep_at_once(clockid_t clock, unsigned long flags, const struct timespec *length) {
  if (!length) return -EFAULT;
  if (cx_seed_start_of(clock) < 0 || !cx_is_valid_time(length)) return -EINVAL;
  int64_t from = flags & TIMER_ABSTIME ? cx_seed_start_of(clock) + cx_seed_elapsed : 0;
  int64_t left = cx_nanoseconds(length->tv_sec, length->tv_nsec) - from;
  cx_seed_pass(left);
  return nap(left);
}

/* A wait for no descriptor is a sleep. Any other is real, and moves the clock if it runs out. */
static long wait_for(const struct cx_call *call, int descriptors, int64_t limit) {
  long ready = descriptors == 0 && limit > 0 ? nap(limit) : cx_program_call(call);
  if (ready == 0) cx_seed_pass(limit);
  if (ready > 0) cx_seed_follow_timers();
  return ready;
}

/* The kernel would write the real time that was left into the limit, so it gets a copy. select's
 * timeval has a timespec's layout, in another unit. */
static long wait_with_copy(const struct cx_call *call, int descriptors, int place, int64_t unit) {
  struct timespec *given = (struct timespec *)call->arg[place];
  if (!given) return wait_for(call, descriptors, -1);
  struct timespec copy = *given;
  struct cx_call changed = *call;
  changed.arg[place] = (uintptr_t)&copy;
  int64_t limit =
      cx_is_valid_time(given) ? cx_nanoseconds(given->tv_sec, given->tv_nsec * unit) : 0;
  long ready = wait_for(&changed, descriptors, limit);
  if (ready == 0 && call->number == SYS_select) *given = (struct timespec){0};
  return ready;
}

/* The C++ and Rust libraries make this call through syscall(). */
static long wait_on_futex(const struct cx_call *call) {
  const struct timespec *given = (const void *)call->arg[3];
  int command = (int)call->arg[1] & FUTEX_CMD_MASK;
  struct cx_call changed = *call;
  struct timespec real;
  if (command == FUTEX_WAIT_BITSET) changed.arg[3] = (uintptr_t)cx_seed_real_deadline(given, &real);
  long result = cx_program_call(&changed);
  if (result != -ETIMEDOUT || !given) return result;
  if (command == FUTEX_WAIT_BITSET) cx_seed_reach(given);
  if (command == FUTEX_WAIT) cx_seed_pass(cx_nanoseconds(given->tv_sec, given->tv_nsec));
  return result;
}

long cx_seeded_call(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_getrandom: return cx_seed_get_random(call);
  case SYS_pread64:
  case SYS_readv: return cx_seed_read(call);
  case SYS_read: return cx_seed_read_ticks(call);
  case SYS_clock_gettime: return cx_seed_get_clock((clockid_t)arg[0], (void *)arg[1]);
  case SYS_gettimeofday: return cx_seed_get_time_of_day((void *)arg[0], (void *)arg[1]);
  case SYS_time: return cx_seed_get_seconds((void *)arg[0]);
  case SYS_nanosleep: return sleep_at_once(CLOCK_MONOTONIC, 0, (void *)arg[0]);
  case SYS_clock_nanosleep: return sleep_at_once((clockid_t)arg[0], arg[1], (void *)arg[2]);
  case SYS_poll: return wait_for(call, (int)arg[1], (int)arg[2] * MILLISECOND);
  case SYS_epoll_pwait:
  case SYS_epoll_wait: return wait_for(call, 1, (int)arg[3] * MILLISECOND);
  case SYS_epoll_pwait2: return wait_with_copy(call, 1, 3, 1);
  case SYS_select: return wait_with_copy(call, (int)arg[0], 4, MICROSECOND);
  case SYS_pselect6: return wait_with_copy(call, (int)arg[0], 4, 1);
  case SYS_ppoll: return wait_with_copy(call, (int)arg[1], 2, 1);
  case SYS_futex: return wait_on_futex(call);
  case SYS_timerfd_settime: return cx_seed_set_timer(call);
  default: return cx_program_call(call);
  }
}
