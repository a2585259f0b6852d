/* The system calls that tell the time, wait or give random bytes, as a seeded program sees them. */
#include <linux/futex.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>

#include "libclosurex/seed/calls.h"
#include "libclosurex/seed/seed.h"

#define MICROSECOND 1000L
#define MILLISECOND 1000000L
#define SECOND 1000000000L
#define STEP MILLISECOND
/* Both lie in the kernel's past, so a deadline that reaches the kernel as it is has expired. */
#define WALL_START (1577836800 * SECOND) /* 2020-01-01 00:00:00 UTC */
#define UPTIME_START SECOND
#define LONGEST_WAIT (1L << 62) /* 146 years: sums of nanoseconds still fit */

enum { TIMERS = 32 };

/* A timerfd that has been set. */
struct timer {
  int fd;
  int64_t due, interval; /* `due` is a value of `elapsed`, or 0 if the place is free */
};

/* Unlike the rest of the library's data this lies among the program's, so that every snapshot
 * holds it and every restore puts it back. */
static struct {
  _Atomic int64_t elapsed;
  _Atomic uint64_t random, side_random;
  bool seeded;
  struct timer timers[TIMERS]; /* by the descriptor's number, modulo their count */
} world;

void cx_seed_begin(uint64_t seed) {
  world.random = seed;
  world.side_random = ~seed;
  world.seeded = true;
}

bool cx_is_seeded(void) { return world.seeded; }

/* Unlike cx_make_call, this is seen by the watch and by a traced start-up. */
static long make_programs_call(const struct cx_call *call) {
  register unsigned long fourth __asm__("r10") = call->arg[3];
  register unsigned long fifth __asm__("r8") = call->arg[4];
  register unsigned long sixth __asm__("r9") = call->arg[5];
  long result = call->number;
  __asm__ volatile("syscall"
                   : "+a"(result)
                   : "D"(call->arg[0]), "S"(call->arg[1]), "d"(call->arg[2]), "r"(fourth),
                     "r"(fifth), "r"(sixth)
                   : "rcx", "r11", "memory");
  return result;
}

/* ---- Random bytes ---- */

/* SplitMix64. */
static void fill(_Atomic uint64_t *stream, uint8_t *bytes, size_t size) {
  const uint64_t stride = 0x9e3779b97f4a7c15;
  for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
    uint64_t bits = atomic_fetch_add(stream, stride) + stride;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    bits ^= bits >> 31;
    cx_copy(bytes + at, &bits, CX_MIN(sizeof bits, size - at));
  }
}

/* The kernel goes first, so that bad arguments fail as they would. The first malloc asks for one
 * word, and a fuzzer's runtime may bring that forward: such requests have a stream of their own. */
static long get_random(const struct cx_call *call) {
  long size = cx_make_call(call);
  bool like_malloc = size == sizeof(long) && (unsigned)call->arg[2] == GRND_NONBLOCK;
  if (size > 0)
    fill(like_malloc ? &world.side_random : &world.random, (uint8_t *)call->arg[0], size);
  return size;
}

/* Asking the descriptor covers every way to open, copy or inherit one. */
static bool is_random_device(unsigned long fd) {
  enum { MEMORY_DEVICES = 1 << 8, RANDOM = MEMORY_DEVICES | 8, URANDOM = MEMORY_DEVICES | 9 };
  struct stat file = {0};
  return cx_sys(fstat, fd, &file) == 0 && S_ISCHR(file.st_mode) &&
         (file.st_rdev == RANDOM || file.st_rdev == URANDOM);
}

static long read_bytes(const struct cx_call *call) {
  long size = make_programs_call(call);
  if (size <= 0 || !is_random_device(call->arg[0])) return size;
  struct iovec whole = {(void *)call->arg[1], size};
  const struct iovec *part = call->number == SYS_readv ? whole.iov_base : &whole;
  for (size_t left = size; left; left -= CX_MIN(left, part->iov_len), part++)
    fill(&world.random, part->iov_base, CX_MIN(left, part->iov_len));
  return size;
}

/* ---- The clock ---- */

static int64_t nanoseconds(int64_t seconds, int64_t rest) {
  return seconds >= LONGEST_WAIT / SECOND ? LONGEST_WAIT : seconds * SECOND + rest;
}

static bool is_valid(const struct timespec *time) {
  return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND;
}

static struct timespec as_timespec(int64_t time) {
  return (struct timespec){time / SECOND, time % SECOND};
}

static void pass(int64_t time) {
  int64_t room = LONGEST_WAIT - world.elapsed;
  if (time > 0 && room > 0) atomic_fetch_add(&world.elapsed, CX_MIN(time, room));
}

/* -1 if there is no such clock. Those of CPU time start at 0. */
static int64_t start_of(clockid_t clock) {
  switch (clock) {
  case CLOCK_REALTIME:
  case CLOCK_REALTIME_ALARM:
  case CLOCK_REALTIME_COARSE:
  case CLOCK_TAI: return WALL_START;
  case CLOCK_BOOTTIME:
  case CLOCK_BOOTTIME_ALARM:
  case CLOCK_MONOTONIC:
  case CLOCK_MONOTONIC_COARSE:
  case CLOCK_MONOTONIC_RAW: return UPTIME_START;
  default: return cx_sys(clock_getres, clock, NULL) < 0 ? -1 : 0;
  }
}

static int64_t tick(int64_t start) { return start + atomic_fetch_add(&world.elapsed, STEP); }

static long get_clock(clockid_t clock, struct timespec *now) {
  int64_t start = start_of(clock);
  if (start < 0) return -EINVAL;
  *now = as_timespec(tick(start));
  return 0;
}

static long get_time_of_day(struct timeval *now, struct timezone *zone) {
  struct timespec precise = as_timespec(tick(WALL_START));
  if (now) *now = (struct timeval){precise.tv_sec, precise.tv_nsec / MICROSECOND};
  if (zone) *zone = (struct timezone){0};
  return 0;
}

static long get_seconds(time_t *copy) {
  time_t now = tick(WALL_START) / SECOND;
  if (copy) *copy = now;
  return now;
}

/* ---- Timers ---- */

/* They fire in real time. The clock must follow, or an event loop that believes the clock sets its
 * timer again and again, for a millisecond less each time. */
static struct timer *timer_for(unsigned long fd) { return &world.timers[(unsigned)fd % TIMERS]; }

static void note_timer(unsigned long fd, const struct itimerspec *length) {
  int64_t left = nanoseconds(length->it_value.tv_sec, length->it_value.tv_nsec);
  *timer_for(fd) =
      (struct timer){(int)fd, left ? world.elapsed + CX_MIN(left, LONGEST_WAIT - 1) : 0,
                     nanoseconds(length->it_interval.tv_sec, length->it_interval.tv_nsec)};
}

/* The number may have gone to something else since. */
static bool is_set(struct timer *timer) {
  if (timer->due && cx_sys(timerfd_gettime, timer->fd, &(struct itimerspec){0}) < 0) timer->due = 0;
  return timer->due;
}

static void follow_fired_timers(void) {
  for (struct timer *timer = world.timers; timer < world.timers + TIMERS; timer++)
    if (timer->due > world.elapsed && is_set(timer) &&
        cx_sys(poll, (&(struct pollfd){timer->fd, POLLIN, 0}), 1, 0) > 0)
      pass(timer->due - world.elapsed);
}

static long read_or_count_ticks(const struct cx_call *call) {
  struct timer *timer = timer_for(call->arg[0]);
  int64_t ticks = 0;
  long size = read_bytes(call);
  if (size != sizeof ticks || timer->fd != (int)call->arg[0] || !is_set(timer)) return size;
  cx_copy(&ticks, (const void *)call->arg[1], sizeof ticks);
  int64_t last = timer->due + (ticks - 1) * timer->interval;
  pass(last - world.elapsed);
  timer->due = timer->interval ? last + timer->interval : 0;
  return size;
}

/* ---- Waiting ---- */

/* Yields, since a program may sleep so that another thread or process gets on. */
static long sleep_at_once(clockid_t clock, unsigned long flags, const struct timespec *length) {
  if (!length) return -EFAULT;
  if (start_of(clock) < 0 || !is_valid(length)) return -EINVAL;
  int64_t from = flags & TIMER_ABSTIME ? start_of(clock) + world.elapsed : 0;
  pass(nanoseconds(length->tv_sec, length->tv_nsec) - from);
  return cx_sys(sched_yield);
}

/* A wait for no descriptor is a sleep. Any other is real, and moves the clock if it runs out. */
static long wait_for(const struct cx_call *call, int descriptors, int64_t limit) {
  long ready = descriptors == 0 && limit > 0 ? cx_sys(sched_yield) : make_programs_call(call);
  if (ready == 0) pass(limit);
  if (ready > 0) follow_fired_timers();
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
  int64_t limit = is_valid(given) ? nanoseconds(given->tv_sec, given->tv_nsec * unit) : 0;
  long ready = wait_for(&changed, descriptors, limit);
  if (ready == 0 && call->number == SYS_select) *given = (struct timespec){0};
  return ready;
}

/* ---- Deadlines ---- */

/* Its size tells the clock. */
static bool is_wall_time(const struct timespec *time) {
  return time->tv_sec > WALL_START / SECOND / 2;
}

/* What `elapsed` will be then. */
static int64_t moment_of(const struct timespec *time) {
  return nanoseconds(time->tv_sec, time->tv_nsec) -
         (is_wall_time(time) ? WALL_START : UPTIME_START);
}

const struct timespec *cx_seed_real_deadline(const struct timespec *given, struct timespec *real) {
  if (!given || !is_valid(given)) return given;
  int64_t now = cx_clock(is_wall_time(given) ? CLOCK_REALTIME : CLOCK_MONOTONIC) * MICROSECOND;
  *real = as_timespec(now + CX_MAX(moment_of(given) - world.elapsed, 0));
  return real;
}

void cx_seed_reach(const struct timespec *deadline) { pass(moment_of(deadline) - world.elapsed); }

/* The C++ and Rust libraries make this call through syscall(). */
static long wait_on_futex(const struct cx_call *call) {
  const struct timespec *given = (const void *)call->arg[3];
  int command = (int)call->arg[1] & FUTEX_CMD_MASK;
  struct cx_call changed = *call;
  struct timespec real;
  if (command == FUTEX_WAIT_BITSET) changed.arg[3] = (uintptr_t)cx_seed_real_deadline(given, &real);
  long result = make_programs_call(&changed);
  if (result != -ETIMEDOUT || !given) return result;
  if (command == FUTEX_WAIT_BITSET) cx_seed_reach(given);
  if (command == FUTEX_WAIT) pass(nanoseconds(given->tv_sec, given->tv_nsec));
  return result;
}

/* Timers run on real time, so a deadline on our clock becomes a length. */
static long set_timer(const struct cx_call *call) {
  const struct itimerspec *given = (const void *)call->arg[2];
  if (!given || !is_valid(&given->it_value)) return make_programs_call(call);
  struct itimerspec length = *given;
  struct cx_call changed = *call;
  if (call->arg[1] & TFD_TIMER_ABSTIME && (length.it_value.tv_sec || length.it_value.tv_nsec)) {
    length.it_value = as_timespec(CX_MAX(moment_of(&given->it_value) - world.elapsed, 1));
    changed = (struct cx_call){call->number, {call->arg[0], 0, (uintptr_t)&length, call->arg[3]}};
  }
  long result = make_programs_call(&changed);
  if (result == 0) note_timer(call->arg[0], &length);
  return result;
}

long cx_seeded_call(const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  switch (call->number) {
  case SYS_getrandom: return get_random(call);
  case SYS_pread64:
  case SYS_readv: return read_bytes(call);
  case SYS_read: return read_or_count_ticks(call);
  case SYS_clock_gettime: return get_clock((clockid_t)arg[0], (void *)arg[1]);
  case SYS_gettimeofday: return get_time_of_day((void *)arg[0], (void *)arg[1]);
  case SYS_time: return get_seconds((void *)arg[0]);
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
  case SYS_timerfd_settime: return set_timer(call);
  default: return make_programs_call(call);
  }
}
