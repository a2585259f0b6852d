/* Repeatable runs: a clock and random bytes that depend only on a seed and on the calls made.
 *
 * This needs no snapshot and no cx_state. Unlike the rest of the library's data, its variables lie
 * among the program's, so that every snapshot holds them and every restore puts them back. */
#ifndef LIBCLOSUREX_EMULATE_SEED_CALLS_H
#define LIBCLOSUREX_EMULATE_SEED_CALLS_H

#include <sys/time.h>

#include "libclosurex/base/os.h"

#define MICROSECOND 1000L
#define MILLISECOND 1000000L
#define SECOND 1000000000L
#define LONGEST_WAIT (1L << 62) /* 146 years: sums of nanoseconds still fit */

/* Serves any call, and returns what the kernel would. */
long cx_seeded_call(const struct cx_call *call);

/* Only so many more sleeps return at once. A thread that sleeps in a loop would never be idle. */
void cx_seed_limit_sleeps(long count);

/* ---- random.c ---- */

void cx_seed_begin(uint64_t seed);
bool cx_is_seeded(void);
long cx_seed_get_random(const struct cx_call *call);
long cx_seed_read(const struct cx_call *call);

/* ---- clock.c ---- */

extern _Atomic int64_t cx_seed_elapsed;
int64_t cx_nanoseconds(int64_t seconds, int64_t rest);
bool cx_is_valid_time(const struct timespec *time);
struct timespec cx_as_timespec(int64_t time);
void cx_seed_pass(int64_t time);
int64_t cx_seed_start_of(clockid_t clock);
long cx_seed_get_clock(clockid_t clock, struct timespec *now);
long cx_seed_get_time_of_day(struct timeval *now, struct timezone *zone);
long cx_seed_get_seconds(time_t *copy);
int64_t cx_seed_moment_of(const struct timespec *time);
/* For a wait that the kernel times: the real deadline that lies as far ahead as `given` does on our
 * clock. Returns `real`, or `given` if that is null or not valid. */
const struct timespec *cx_seed_real_deadline(const struct timespec *given, struct timespec *real);
/* Moves the clock on to a deadline that has expired. */
void cx_seed_reach(const struct timespec *deadline);
int64_t cx_seed_micros_until(const struct timespec *deadline);

/* ---- timers.c ---- */

void cx_seed_follow_timers(void);
long cx_seed_read_ticks(const struct cx_call *call);
long cx_seed_set_timer(const struct cx_call *call);

#endif
