/* See idle.h.
 *
 * Most daemons wake regularly with nothing to do, so not every timer can count as work. One counts
 * if it is soon due, and much shorter than what the same task or timer had when start-up ended. Any
 * sleep counts, unless the task was asleep then. What keeps coming back becomes a habit too.
 *
 * If no task waits for input, one that takes short naps is thought to poll for it in between. */
#include <sys/time.h>
#include <sys/timerfd.h>

#include "libclosurex/core/state.h"
#include "libclosurex/daemon/idle.h"
#include "libclosurex/daemon/waits.h"

/* In microseconds. */
enum { LATENESS = 500, PATIENCE_WITH_TICKS = 20000, PATIENCE_WITH_SLEEPS = 200000 };
enum { REPEATS = 4, MOST_TIMERS = 32 };

struct timers {
  struct timer {
    long number; /* of the call that sets it */
    unsigned long id;
    int64_t length, due, tick;
  } all[MOST_TIMERS];
  size_t count;
};

static struct timers timers, timers_at_start;
static int64_t run_start, stalled_since, patience;
static bool has_seen_alarm;

static int64_t length_of_timer(struct cx_task *task, const struct cx_call *call) {
  const unsigned long *arg = call->arg;
  struct itimerval old_style = {0};
  if (call->number == SYS_alarm) return 1000000L * (unsigned)arg[0];
  if (call->number == SYS_setitimer) {
    if (arg[1]) cx_task_read(task, &old_style, arg[1], sizeof old_style);
    return CX_MIN(old_style.it_value.tv_sec, 1) * 1000000 + old_style.it_value.tv_usec;
  }
  uintptr_t value = arg[2] + offsetof(struct itimerspec, it_value);
  int64_t length = cx_read_length(task, value, CX_NO_CLOCK);
  if (!(arg[1] & TIMER_ABSTIME)) return length;
  /* Its size tells the clock. */
  return cx_read_length(task, value,
                        length > cx_clock(CLOCK_REALTIME) / 2 ? CLOCK_REALTIME : CLOCK_MONOTONIC);
}

void cx_idle_note_timer(struct cx_task *task, const struct cx_call *call) {
  struct timer now = {call->number == SYS_alarm ? SYS_setitimer : call->number,
                      .id = call->number == SYS_alarm ? ITIMER_REAL : (unsigned)call->arg[0]};
  has_seen_alarm |= now.number == SYS_setitimer;
  if (now.number == SYS_setitimer && now.id != ITIMER_REAL) return;
  struct timer *timer = timers.all;
  while (timer < timers.all + timers.count && (timer->number != now.number || timer->id != now.id))
    timer++;
  if (timer == timers.all + MOST_TIMERS)
    timer--;
  else if (timer < timers.all + timers.count)
    now.tick = timer->tick;
  else
    timers.count++;
  now.length = length_of_timer(task, call);
  if (now.length && cx_is_work(now.length, now.tick))
    now.due = cx_clock(CLOCK_MONOTONIC) + now.length + LATENESS;
  *timer = now;
}

static void adopt_timers(void) {
  for (struct timer *timer = timers.all; timer < timers.all + timers.count; timer++) {
    timer->tick = CX_MAX(timer->length, 0);
    timer->due = 0;
  }
}

static void adopt_waits(void) {
  CX_EACH_DAEMON_TASK(task) {
    struct cx_task_wait wait = cx_task_wait_of(task);
    task->habit.sleeps |= wait.kind == CX_ASLEEP;
    if (wait.kind != CX_ASLEEP && wait.limit > 0) task->habit.tick = wait.limit;
  }
}

void cx_idle_note_habits(void) {
  adopt_waits();
  adopt_timers();
  timers_at_start = timers;
  CX_EACH_TASK(task) task->first_habit = task->habit;
}

void cx_idle_begin_run(void) {
  timers = timers_at_start;
  CX_EACH_TASK(task) task->habit = task->first_habit;
  run_start = cx_clock(CLOCK_MONOTONIC);
  has_seen_alarm = false;
}

void cx_idle_begin_step(void) {
  stalled_since = patience = 0;
  cx_tasks.may_be_dying = false;
}

/* Tasks are looked at one by one. If none has run meanwhile, what was seen held at one moment. */
static int64_t cpu_time(void) {
  int64_t total = 0;
  size_t count = 0;
  CX_EACH_DAEMON_TASK(task) count++;
  CX_EACH_DAEMON_TASK(task) {
    struct timespec used = {0};
    if (count > 1 && task->id == task->process)
      cx_sys(clock_gettime, cx_cpu_clock(task->id, false), &used);
    total += used.tv_sec * 1000000000 + used.tv_nsec;
  }
  return total;
}

/* Calls visit() on each wait. CX_IDLE if all are blocked, and one for input; or else if all sleeps
 * are short, and then *nap is the longest. */
static enum cx_activity survey(void (*visit)(struct cx_task *, const struct cx_task_wait *, void *),
                               void *context, int64_t *nap) {
  static pid_t last_busy; /* which is likely to be so still */
  struct cx_task *suspect = last_busy ? cx_task_find(last_busy) : NULL;
  if (suspect && suspect->is_daemon && cx_task_wait_of(suspect).kind == CX_BUSY) return CX_WORKING;
  int64_t used = cpu_time();
  bool takes_input = false;
  last_busy = 0;
  CX_EACH_DAEMON_TASK(task) {
    struct cx_task_wait wait = cx_task_wait_of(task);
    if (wait.kind == CX_BUSY && task != cx_tasks.first) last_busy = task->id;
    if (wait.kind == CX_BUSY) return CX_WORKING;
    if (wait.kind == CX_UNSEEN) return CX_HIDDEN;
    takes_input |= wait.kind == CX_FOR_INPUT;
    if (wait.kind == CX_ASLEEP) *nap = CX_MAX(*nap, wait.limit);
    visit(task, &wait, context);
  }
  if (used != cpu_time() || cx_task_peek_event(0, false, &(siginfo_t){0})) return CX_WORKING;
  if (takes_input || *nap > CX_SOON) *nap = 0;
  return takes_input || *nap ? CX_IDLE : CX_STALLED;
}

struct readiness {
  struct cx_binding *binding;
  bool has_limit;
};

static void look_for_named_socket(struct cx_task *task, const struct cx_task_wait *wait,
                                  void *context) {
  struct readiness *found = context;
  found->has_limit |= wait->limit >= 0;
  CX_EACH_BINDING(binding) {
    if ((!found->binding || binding < found->binding) && cx_binding_is_named(binding) &&
        (binding->listens || binding->transport != CX_TCP) &&
        cx_wait_includes(task, wait, binding->inode))
      found->binding = binding;
  }
}

/* The wait may be for a signal, or for one epoll set that holds another. */
enum cx_activity cx_idle_at_start(bool is_late, struct cx_binding **binding) {
  struct readiness found = {0};
  int64_t nap = 0;
  enum cx_activity activity = survey(look_for_named_socket, &found, &nap);
  *binding = found.binding;
  CX_EACH_BINDING(named) {
    if (!found.binding && (is_late || !found.has_limit) && cx_binding_is_named(named) &&
        (named->listens || named->transport != CX_TCP))
      *binding = named;
  }
  return activity == CX_IDLE && !*binding ? CX_STALLED : activity;
}

static void expect(bool *has_work, int64_t length, int64_t least) {
  *has_work = true;
  patience = CX_MAX(patience, CX_MAX(REPEATS * length, least));
}

static void look_for_work(struct cx_task *task, const struct cx_task_wait *wait, void *has_work) {
  if (wait->kind == CX_ASLEEP && !task->habit.sleeps)
    expect(has_work, wait->limit, PATIENCE_WITH_SLEEPS);
  if (wait->kind != CX_ASLEEP && cx_is_work(wait->limit, task->habit.tick))
    expect(has_work, wait->limit, PATIENCE_WITH_TICKS);
}

enum cx_activity cx_idle_in_run(void) {
  bool has_work = false;
  int64_t now = cx_clock(CLOCK_MONOTONIC), nap = 0;
  enum cx_activity activity = survey(look_for_work, &has_work, &nap);
  if (activity != CX_IDLE) return activity;
  if (nap) expect(&has_work, nap, 0);
  for (const struct timer *timer = timers.all; timer < timers.all + timers.count; timer++)
    if (timer->due > now) expect(&has_work, timer->length, PATIENCE_WITH_TICKS);
  /* A setitimer that has missed the hooks went to the watch, and its length is not known. */
  if (cx_state() && cx_noted(CX_NOTE_TIMERS) && !has_seen_alarm && now < run_start + CX_SOON)
    return CX_STALLED;
  if (!has_work) return CX_IDLE;
  if (!stalled_since) stalled_since = now;
  if (now - stalled_since < patience) return CX_STALLED;
  adopt_waits();
  adopt_timers();
  return CX_IDLE;
}
