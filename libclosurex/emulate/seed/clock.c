/* The seeded clock, which moves a step at each reading, and by the length of each wait. */
#include "libclosurex/emulate/seed/calls.h"

#define STEP MILLISECOND
/* Both lie in the kernel's past, so a deadline that reaches the kernel as it is has expired. */
#define WALL_START (1577836800 * SECOND) /* 2020-01-01 00:00:00 UTC */
#define UPTIME_START SECOND

_Atomic int64_t cx_seed_elapsed;

int64_t cx_nanoseconds(int64_t seconds, int64_t rest) {
  return seconds >= LONGEST_WAIT / SECOND ? LONGEST_WAIT : seconds * SECOND + rest;
}

bool cx_is_valid_time(const struct timespec *time) {
  return time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND;
}

struct timespec cx_as_timespec(int64_t time) {
  return (struct timespec){time / SECOND, time % SECOND};
}

void cx_seed_pass(int64_t time) {
  int64_t room = LONGEST_WAIT - cx_seed_elapsed;
  if (time > 0 && room > 0) atomic_fetch_add(&cx_seed_elapsed, CX_MIN(time, room));
}

/* -1 if there is no such clock. Those of CPU time start at 0. */
int64_t cx_seed_start_of(clockid_t clock) {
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

static int64_t tick(int64_t start) { return start + atomic_fetch_add(&cx_seed_elapsed, STEP); }

long cx_seed_get_clock(clockid_t clock, struct timespec *now) {
  int64_t start = cx_seed_start_of(clock);
  if (start < 0) return -EINVAL;
  *now = cx_as_timespec(tick(start));
  return 0;
}

long cx_seed_get_time_of_day(struct timeval *now, struct timezone *zone) {
  struct timespec precise = cx_as_timespec(tick(WALL_START));
  if (now) *now = (struct timeval){precise.tv_sec, precise.tv_nsec / MICROSECOND};
  if (zone) *zone = (struct timezone){0};
  return 0;
}

long cx_seed_get_seconds(time_t *copy) {
  time_t now = tick(WALL_START) / SECOND;
  if (copy) *copy = now;
  return now;
}

/* Its size tells the clock. */
static bool is_wall_time(const struct timespec *time) {
  return time->tv_sec > WALL_START / SECOND / 2;
}

/* What `elapsed` will be then. */
int64_t cx_seed_moment_of(const struct timespec *time) {
  return cx_nanoseconds(time->tv_sec, time->tv_nsec) -
         (is_wall_time(time) ? WALL_START : UPTIME_START);
}

const struct timespec *cx_seed_real_deadline(const struct timespec *given, struct timespec *real) {
  if (!given || !cx_is_valid_time(given)) return given;
  int64_t now = cx_clock(is_wall_time(given) ? CLOCK_REALTIME : CLOCK_MONOTONIC) * MICROSECOND;
  *real = cx_as_timespec(now + CX_MAX(cx_seed_moment_of(given) - cx_seed_elapsed, 0));
  return real;
}

int64_t cx_seed_micros_until(const struct timespec *deadline) {
  return (cx_seed_moment_of(deadline) - cx_seed_elapsed) / MICROSECOND;
}

void cx_seed_reach(const struct timespec *deadline) {
  cx_seed_pass(cx_seed_moment_of(deadline) - cx_seed_elapsed);
}
