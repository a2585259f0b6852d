/* See sleepers.h. */
#include <linux/futex.h>

#include "libclosurex/process/process.h"
#include "libclosurex/process/queues.h"
#include "libclosurex/process/sleepers.h"
#include "libclosurex/process/stopping.h"

enum { LONG_SLEEP = 80000, RENEWED_AFTER_SHARE = 8, MOST_HELD_FILES = 128 };

struct cx_sleep {
  struct cx_queue *queue, own_queue; /* the first sleeper's is everyone's */
  int64_t micros;                    /* how long the wait had left; 0 unless it is a plain sleep */
  struct timespec *deadline;         /* in the program's memory, if the wait has one */
  clockid_t clock;
  int file; /* its /proc/self/task/ID/stat, or -1 */
  bool has_begun;
  bool has_worked; /* when its clock was last read, so that it is likely to again */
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
  cx_sys(clock_gettime, cx_cpu_clock(thread->id, true), &used);
  return used.tv_sec * 1000000000 + used.tv_nsec;
}

static int64_t micros_in(const struct timespec *time) {
  return time->tv_sec >= CX_FOREVER / 1000000 ? CX_FOREVER
                                              : time->tv_sec * 1000000 + time->tv_nsec / 1000;
}

static void set_limit(struct cx_sleep *sleep, uintptr_t address, bool is_deadline,
                      clockid_t clock) {
  struct timespec *limit = (struct timespec *)address, saved = {0};
  if (limit && (!cx_is_readable(address) || limit->tv_sec < 0 ||
                (unsigned long)limit->tv_nsec >= 1000000000))
    return;
  sleep->micros = limit ? micros_in(limit) : CX_FOREVER;
  if (!is_deadline || sleep->micros == CX_FOREVER) return;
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
        cx_is_readable(arg[0]) && *(const uint32_t *)arg[0] == (uint32_t)arg[2])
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
  case SYS_ppoll: /* as pause() is made where there is no such call */
    if (!arg[1] && !arg[2]) set_limit(sleep, 0, false, 0);
    break;
  case SYS_pause:
  case SYS_rt_sigsuspend: set_limit(sleep, 0, false, 0); break;
  default: break;
  }
}

static void join_queue(struct cx_thread *thread) {
  struct cx_sleep *sleep = thread->sleep;
  const unsigned long *arg = thread->wait.call.arg;
  sleep->own_queue =
      (struct cx_queue){.word = (uint32_t *)arg[0], .flag = (int)arg[1] & FUTEX_PRIVATE_FLAG};
  sleep->queue = &sleep->own_queue;
  CX_EACH_THREAD(other) {
    struct cx_queue *queue = other->sleep ? other->sleep->queue : NULL;
    if (!queue || queue->word != sleep->queue->word || queue->flag != sleep->queue->flag) continue;
    sleep->queue = queue;
    return;
  }
}

static bool is_sleeper(const struct cx_thread *thread) {
  return thread->sleep->micros >= LONG_SLEEP;
}

bool cx_sleep_prepare(struct cx_thread *thread) {
  struct cx_sleep *sleep = thread->sleep = cx_allocate(sizeof *sleep, false);
  if (!sleep) return false;
  describe(sleep, &thread->wait.call);
  sleep->first_nanos = cpu_nanos(thread);
  if (is_sleeper(thread) && thread->wait.call.number == SYS_futex) join_queue(thread);
  bool is_worth_a_file =
      is_sleeper(thread) && !sleep->queue && thread - cx_state()->threads->all < MOST_HELD_FILES;
  sleep->file = is_worth_a_file ? (int)CX_MAX(cx_hide_fd(open_about(thread->id, "stat")), -1) : -1;
  return true;
}

int64_t cx_threads_deadline(int64_t least) {
  int64_t nearest = CX_FOREVER;
  CX_EACH_THREAD(thread)
  if (thread->sleep->deadline && thread->sleep->micros >= least)
    nearest = CX_MIN(nearest, thread->sleep->micros);
  return nearest == CX_FOREVER ? 0 : nearest;
}

int64_t cx_shortest_wait(void) {
  int64_t shortest = CX_FOREVER;
  CX_EACH_THREAD(thread) {
    bool was_seen_blocked = thread->wait.call.number >= 0 && thread->wait.pc;
    if (!thread->sleep->micros && !was_seen_blocked) return -1;
    shortest = CX_MIN(shortest, thread->sleep->micros);
  }
  return shortest;
}

bool cx_threads_wait_on(uintptr_t address) {
  CX_EACH_THREAD(thread) {
    const struct cx_call *call = &thread->wait.call;
    if (call->number == SYS_futex_waitv ||
        ((call->number == SYS_futex || call->number == SYS_futex_wait) && call->arg[0] == address))
      return true;
  }
  return false;
}

/* ---- Releasing ---- */

/* Or a watchdog would fire in every run, once the snapshot is older than its patience. */
static void renew(struct cx_sleep *sleep) {
  sleep->began = cx_micros();
  if (!sleep->deadline) return;
  int64_t due = cx_clock(sleep->clock) + sleep->micros;
  if (due > micros_in(sleep->deadline))
    *sleep->deadline = (struct timespec){due / 1000000, due % 1000000 * 1000};
}

static bool is_blocked(const struct cx_thread *thread) {
  int held = thread->sleep->file;
  long file = held < 0 ? open_about(thread->id, "stat") : held;
  bool is = file >= 0 && !cx_is_runnable(file);
  if (held < 0) cx_sys(close, file);
  return is;
}

static bool has_fallen_asleep(const struct cx_thread *thread) {
  const struct cx_queue *queue = thread->sleep->queue;
  if (thread->place != CX_IN_PROGRAM) return false;
  if (queue) return cx_queue_count(queue) > queue->sleepers;
  /* It may be blocked in a page fault on its way there. */
  return is_blocked(thread) && cx_wait_of(thread->id).call.number == thread->wait.call.number;
}

/* A run that has held the thread may have changed its futex, and be about to wake it. So the word
 * gets its old value until the thread is back in its wait. Returns the run's. */
static uint32_t turn_back(uint32_t *word, uint32_t old) {
  if (!cx_is_readable((uintptr_t)word)) return old;
  uint32_t now = *word;
  if (now == old || cx_sys(getcpu, word, NULL) < 0) return old; /* which tries a write */
  *word = old;
  return now;
}

static void put_to_sleep(struct cx_thread *thread, bool was_held) {
  struct cx_sleep *sleep = thread->sleep;
  struct cx_queue *queue = sleep->queue;
  struct cx_patience patience = {0};
  uint32_t old = thread->wait.call.arg[2];
  uint32_t now = was_held && queue ? turn_back(queue->word, old) : old;
  renew(sleep);
  cx_release(thread);
  while (!(sleep->has_begun = has_fallen_asleep(thread)) && cx_give_way(&patience, LONG_SLEEP / 2))
    continue;
  if (now != old) *queue->word = now;
  if (queue) queue->sleepers += sleep->has_begun;
  sleep->nanos = cpu_nanos(thread);
  thread->earlier_nanos = sleep->nanos - sleep->first_nanos;
}

/* The sleepers first, and in order, so that a run cannot wake one that is not asleep yet. */
void cx_release_all(bool were_held) {
  CX_EACH_THREAD(thread) {
    struct cx_queue *queue = thread->sleep->queue;
    if (!is_sleeper(thread)) continue;
    if (thread->place != CX_PARKED) {
      if (queue) queue->passed++;
      continue;
    }
    if (queue) cx_queue_rotate(queue);
    put_to_sleep(thread, were_held);
  }
  CX_EACH_THREAD(thread) cx_queue_rotate(&thread->sleep->own_queue);
  CX_EACH_THREAD(thread) {
    if (thread->place != CX_PARKED) continue;
    thread->earlier_nanos = cpu_nanos(thread) - thread->sleep->first_nanos;
    renew(thread->sleep);
    cx_release(thread);
  }
}

/* ---- After a run ---- */

void cx_count_sleepers(void) {
  CX_EACH_THREAD(thread) {
    struct cx_queue *queue = &thread->sleep->own_queue;
    if (queue->sleepers) queue->counted = cx_queue_count(queue);
  }
}

static bool has_worked(struct cx_thread *thread) {
  return thread->sleep->has_worked = cpu_nanos(thread) != thread->sleep->nanos;
}

/* A thread that the run has woken may not have had the CPU yet, so its clock alone does not tell.
 */
bool cx_has_stirred(struct cx_thread *thread, enum cx_evidence evidence) {
  struct cx_sleep *sleep = thread->sleep;
  switch (evidence) {
  case CX_BY_RECORD:
    return !sleep->has_begun || !cx_uses(CX_SLEEPING_THREADS) ||
           cx_micros() - sleep->began >= sleep->micros / RENEWED_AFTER_SHARE;
  case CX_BY_HABIT: return sleep->has_worked && has_worked(thread);
  case CX_BY_CLOCK: return (!sleep->queue && !is_blocked(thread)) || has_worked(thread);
  default: return sleep->queue && sleep->queue->counted != sleep->queue->sleepers;
  }
}

bool cx_has_overslept(const struct cx_thread *thread) {
  const struct cx_sleep *sleep = thread->sleep;
  return sleep->has_begun && cx_micros() - sleep->began > 2 * (sleep->micros / RENEWED_AFTER_SHARE);
}

void cx_sleep_end(struct cx_thread *thread) {
  struct cx_sleep *sleep = thread->sleep;
  if (sleep->queue) sleep->queue->sleepers -= sleep->has_begun;
  sleep->has_begun = false;
}
