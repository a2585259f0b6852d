/* Timerfds under a seed. */
#include <poll.h>
#include <sys/timerfd.h>

#include "libclosurex/emulate/seed/calls.h"

enum { TIMERS = 32 };

/* A timerfd that has been set. */
struct timer {
  int fd;
  int64_t due, interval; /* `due` is a value of cx_seed_elapsed, or 0 if the place is free */
};

static struct timer timers[TIMERS]; /* by the descriptor's number, modulo their count */

/* They fire in real time. The clock must follow, or an event loop that believes the clock sets its
 * timer again and again, for a millisecond less each time. */
static struct timer *timer_for(unsigned long fd) { return &timers[(unsigned)fd % TIMERS]; }

static void note_timer(unsigned long fd, const struct itimerspec *length) {
  int64_t left = cx_nanoseconds(length->it_value.tv_sec, length->it_value.tv_nsec);
  *timer_for(fd) =
      (struct timer){(int)fd, left ? cx_seed_elapsed + CX_MIN(left, LONGEST_WAIT - 1) : 0,
                     cx_nanoseconds(length->it_interval.tv_sec, length->it_interval.tv_nsec)};
}

/* The number may have gone to something else since. */
static bool is_set(struct timer *timer) {
  if (timer->due && cx_sys(timerfd_gettime, timer->fd, &(struct itimerspec){0}) < 0) timer->due = 0;
  return timer->due;
}

void cx_seed_follow_timers(void) {
  for (struct timer *timer = timers; timer < timers + TIMERS; timer++)
    if (timer->due > cx_seed_elapsed && is_set(timer) &&
        cx_sys(poll, (&(struct pollfd){timer->fd, POLLIN, 0}), 1, 0) > 0)
      cx_seed_pass(timer->due - cx_seed_elapsed);
}

long cx_seed_read_ticks(const struct cx_call *call) {
  struct timer *timer = timer_for(call->arg[0]);
  int64_t ticks = 0;
  long size = cx_seed_read(call);
  if (size != sizeof ticks || timer->fd != (int)call->arg[0] || !is_set(timer)) return size;
  cx_copy(&ticks, (const void *)call->arg[1], sizeof ticks);
  int64_t last = timer->due + (ticks - 1) * timer->interval;
  cx_seed_pass(last - cx_seed_elapsed);
  timer->due = timer->interval ? last + timer->interval : 0;
  return size;
}

/* Timers run on real time, so a deadline on our clock becomes a length. */
long cx_seed_set_timer(const struct cx_call *call) {
  const struct itimerspec *given = (const void *)call->arg[2];
  if (!given || !cx_is_valid_time(&given->it_value)) return cx_program_call(call);
  struct itimerspec length = *given;
  struct cx_call changed = *call;
  if (call->arg[1] & TFD_TIMER_ABSTIME && (length.it_value.tv_sec || length.it_value.tv_nsec)) {
    length.it_value =
        cx_as_timespec(CX_MAX(cx_seed_moment_of(&given->it_value) - cx_seed_elapsed, 1));
    changed = (struct cx_call){.number = call->number,
                               {call->arg[0], 0, (uintptr_t)&length, call->arg[3]}};
  }
  long result = cx_program_call(&changed);
  if (result == 0) note_timer(call->arg[0], &length);
  return result;
}
