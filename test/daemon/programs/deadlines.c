/* Waits in each way that takes a deadline, and prints how the wait ended and what the clock says.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { SHORT_MILLIS = 20, LONG_MILLIS = 50000, MILLION = 1000000, EPOLL_PWAIT2 = 441 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER, held = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER, steadily_changed;
static sem_t posted, holding;
static int word;
static struct timespec limit;

static long millis(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * 1000 + now.tv_nsec / MILLION;
}

static struct timespec *in(clockid_t clock, long length) {
  long end = millis(clock) + length;
  limit = (struct timespec){end / 1000, end % 1000 * MILLION};
  return &limit;
}

static const char *ending(long result) {
  return !result ? "woken" : (result < 0 ? errno : result) == ETIMEDOUT ? "expired" : "failed";
}

/* Real time, which the seed leaves alone on a descriptor. */
static void linger(void) { poll(&(struct pollfd){.fd = -1}, 1, SHORT_MILLIS); }

static void *wake_all(void *unused) {
  linger();
  pthread_mutex_lock(&mutex);
  pthread_cond_signal(&changed);
  pthread_cond_signal(&steadily_changed);
  pthread_mutex_unlock(&mutex);
  sem_post(&posted);
  word = 1;
  syscall(SYS_futex, &word, FUTEX_WAKE, 1);
  return unused;
}

static void *hold_locks(void *unused) {
  pthread_mutex_lock(&held);
  pthread_rwlock_wrlock(&shared);
  sem_post(&holding);
  pause();
  return unused;
}

#define WALL in(CLOCK_REALTIME, length)
#define STEADY CLOCK_MONOTONIC, in(CLOCK_MONOTONIC, length)
#define EXPIRES(name, call)                                                                        \
  do {                                                                                             \
    long length = SHORT_MILLIS, before = millis(CLOCK_MONOTONIC);                                  \
    const char *how = ending(call);                                                                \
    printf("alone %s %s:%d\n", name, how, millis(CLOCK_MONOTONIC) - before > length);              \
  } while (0)
#define IS_WOKEN(name, call)                                                                       \
  do {                                                                                             \
    long length = LONG_MILLIS;                                                                     \
    pthread_t waker;                                                                               \
    sem_init(&posted, 0, word = 0);                                                                \
    pthread_mutex_lock(&mutex);                                                                    \
    pthread_create(&waker, NULL, wake_all, NULL);                                                  \
    if (name[0] != 'c') pthread_mutex_unlock(&mutex);                                              \
    long result = call;                                                                            \
    printf("helped %s %s\n", name, result < 0 && errno == EAGAIN ? "woken" : ending(result));      \
    if (name[0] == 'c') pthread_mutex_unlock(&mutex);                                              \
    pthread_join(waker, NULL);                                                                     \
  } while (0)
#define EACH_WAIT(each)                                                                            \
  each("cond", pthread_cond_timedwait(&changed, &mutex, WALL));                                    \
  each("cond-clock", pthread_cond_clockwait(&changed, &mutex, STEADY));                            \
  each("cond-attribute",                                                                           \
       pthread_cond_timedwait(&steadily_changed, &mutex, in(CLOCK_MONOTONIC, length)));            \
  each("sem", sem_timedwait(&posted, WALL));                                                       \
  each("sem-clock", sem_clockwait(&posted, STEADY));                                               \
  each("futex", syscall(SYS_futex, &word, FUTEX_WAIT_BITSET, 0, in(CLOCK_MONOTONIC, length), 0, -1))

static void wait_alone(void) {
  pthread_t holder;
  pthread_mutex_lock(&mutex);
  EACH_WAIT(EXPIRES);
  pthread_mutex_unlock(&mutex);
  EXPIRES("futex-length",
          syscall(SYS_futex, &word, FUTEX_WAIT, 0, &(struct timespec){0, length * MILLION}));
  pthread_create(&holder, NULL, hold_locks, NULL);
  sem_wait(&holding);
  EXPIRES("mutex", pthread_mutex_timedlock(&held, WALL));
  EXPIRES("mutex-clock", pthread_mutex_clocklock(&held, STEADY));
  EXPIRES("read-lock", pthread_rwlock_timedrdlock(&shared, WALL));
  EXPIRES("read-lock-clock", pthread_rwlock_clockrdlock(&shared, STEADY));
  EXPIRES("write-lock", pthread_rwlock_timedwrlock(&shared, WALL));
  EXPIRES("write-lock-clock", pthread_rwlock_clockwrlock(&shared, STEADY));
  EXPIRES("join", pthread_timedjoin_np(holder, NULL, WALL));
  EXPIRES("join-clock", pthread_clockjoin_np(holder, NULL, STEADY));
}

static void *wait_long(void *deadline) {
  sem_timedwait(&holding, deadline);
  return NULL;
}

static void cancel_a_waiter(void) {
  pthread_t waiter;
  void *result;
  pthread_create(&waiter, NULL, wait_long, in(CLOCK_REALTIME, LONG_MILLIS));
  linger();
  pthread_cancel(waiter);
  pthread_join(waiter, &result);
  printf("other cancelled %d\n", result == PTHREAD_CANCELED);
}

/* As event loops do: it believes the clock, not the timer, and waits again for what is left. */
static void run_event_loop(const char *way) {
  int timer = timerfd_create(CLOCK_MONOTONIC, 0), set = epoll_create1(0), rounds = 0;
  struct epoll_event event = {.events = EPOLLIN};
  epoll_ctl(set, EPOLL_CTL_ADD, timer, &event);
  long end = millis(CLOCK_MONOTONIC) + SHORT_MILLIS;
  for (long left; (left = end - millis(CLOCK_MONOTONIC)) > 0; rounds++) {
    struct itimerspec length = {.it_value = {0, left * MILLION}};
    if (*way != 'l') timerfd_settime(timer, 0, &length, NULL);
    if (*way == 'e') epoll_wait(set, &event, 1, -1);
    if (*way == 'p') poll(&(struct pollfd){timer, POLLIN, 0}, 1, -1);
    if (*way == 'r' && read(timer, &(uint64_t){0}, sizeof(uint64_t)) < 0) abort();
    if (*way == 'l' && syscall(EPOLL_PWAIT2, set, &event, 1, &length.it_value, NULL, 8) < 0)
      epoll_wait(set, &event, 1, (int)left);
  }
  printf("rounds %s %d\n", way, rounds);
  close(timer);
}

static void count_ticks(void) {
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  long before = millis(CLOCK_MONOTONIC);
  uint64_t ticks = 0, more;
  timerfd_settime(timer, 0, &(struct itimerspec){{0, 5 * MILLION}, {0, 5 * MILLION}}, NULL);
  while (ticks < 4 && read(timer, &more, sizeof more) > 0) ticks += more;
  printf("other periodic %d\n", millis(CLOCK_MONOTONIC) - before == 1 + 5 * (long)ticks);
  close(timer);
}

int main(void) {
  pthread_condattr_t steady;
  pthread_condattr_init(&steady);
  pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
  pthread_cond_init(&steadily_changed, &steady);
  sem_init(&posted, 0, 0);
  sem_init(&holding, 0, 0);
  if (getchar() == 't') {
    run_event_loop("epoll");
    run_event_loop("poll");
    run_event_loop("read");
    run_event_loop("limit");
    count_ticks();
  } else {
    wait_alone();
    EACH_WAIT(IS_WOKEN);
    cancel_a_waiter();
  }
  return 0;
}
